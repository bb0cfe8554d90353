; What JavaScript and TypeScript share.
(class_declaration name: (_) @name) @class
(class name: (_) @name) @class
(variable_declarator name: (identifier) @name value: [(arrow_function) (function_expression) (generator_function)]) @function
(pair key: (property_identifier) @name value: [(arrow_function) (function_expression)]) @function
(assignment_expression
  left: (member_expression object: (member_expression object: (identifier) @owner property: (_) @_) property: (_) @name)
  right: [(arrow_function) (function_expression)]
  (#eq? @_ "prototype")) @function
(assignment_expression left: (member_expression property: (_) @name) right: [(arrow_function) (function_expression)]) @function
(function_expression name: (identifier) @name) @function
(generator_function_declaration name: (identifier) @name) @function
(call_expression function: (identifier) @_ arguments: (arguments . (string) @name) (#any-of? @_ "test" "it")) @test
(program (lexical_declaration (variable_declarator name: (identifier) @name) @variable))
(export_statement declaration: (lexical_declaration (variable_declarator name: (identifier) @name) @variable))

(call_expression function: [(identifier) @call (member_expression property: (_) @member)])
(new_expression constructor: [(identifier) @call (member_expression property: (_) @member)])
(decorator (identifier) @call)

(variable_declarator name: (identifier) @local value: [
  (new_expression constructor: (_) @made)
  (call_expression function: (_) @made)
  (await_expression (call_expression function: (_) @made))])
(assignment_expression left: (member_expression object: (this)) @local right: (new_expression constructor: (_) @made))
(variable_declarator name: (identifier) @local)
(arrow_function parameter: (identifier) @local)

(import_statement) @import
(export_statement source: (_)) @import
(export_statement (export_clause) !source) @import
(export_statement value: (identifier)) @import
(export_statement "default" declaration: (_)) @import
(variable_declarator
  value: [(call_expression function: (identifier) @_) (member_expression object: (call_expression function: (identifier) @_))]
  (#eq? @_ "require")) @import
((assignment_expression left: (member_expression) @_) @import (#eq? @_ "module.exports"))

(arguments [(identifier) @passed (member_expression property: (_) @passed)])
