(function_definition name: (word) @name) @function
(command_name (word) @call)
((command name: (command_name) @_) @import (#any-of? @_ "source" "."))
