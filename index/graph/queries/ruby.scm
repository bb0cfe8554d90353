(method name: (_) @name) @function
(singleton_method name: (_) @name) @function
(class name: [(constant) @name (scope_resolution name: (_) @name)]) @class
(module name: [(constant) @name (scope_resolution name: (_) @name)]) @module
(assignment left: (constant) @name) @constant
(call method: (identifier) @_ arguments: (argument_list . (string) @name) block: (_) (#any-of? @_ "it" "test" "specify")) @test

(superclass [(constant) @base (scope_resolution name: (_) @base)])
(call
  method: (identifier) @_
  arguments: (argument_list [(constant) @base (scope_resolution name: (_) @base)])
  (#any-of? @_ "include" "extend" "prepend"))

(call !receiver method: (identifier) @call)
(call receiver: (_) method: (identifier) @member (#not-eq? @member "new"))
(call receiver: [(constant) @call (scope_resolution name: (_) @either)] method: (identifier) @_ (#eq? @_ "new"))
; A name alone is a call unless it is a variable, which is told when it is resolved.
(program (identifier) @call)
(body_statement (identifier) @call)
(block_body (identifier) @call)
(then (identifier) @call)
(else (identifier) @call)
(argument_list (identifier) @call)
(binary (identifier) @call)
(interpolation (identifier) @call)
(assignment right: (identifier) @call)
(call receiver: (identifier) @call)
(method body: (identifier) @call)
(if condition: (identifier) @call)
(if_modifier (identifier) @call)
(unless_modifier (identifier) @call)

(method_parameters [(identifier) @local (_ name: (identifier) @local)])
(block_parameters (identifier) @local)
(left_assignment_list (identifier) @local)
(assignment left: (identifier) @local)
(assignment left: [(identifier) (instance_variable)] @local right: (call receiver: (_) @made method: (identifier) @_) (#eq? @_ "new"))

((call method: (identifier) @_ arguments: (argument_list (string))) @import (#any-of? @_ "require" "require_relative" "load"))
