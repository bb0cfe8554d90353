(function_declaration name: [
  (identifier) @name
  (dot_index_expression table: (_) @owner field: (_) @name)
  (method_index_expression table: (_) @owner method: (_) @name)]) @function
(assignment_statement
  (variable_list . [(identifier) @name (dot_index_expression table: (_) @owner field: (_) @name)])
  (expression_list . (function_definition))) @function
(field name: (identifier) @name value: (function_definition)) @function

(function_call name: [(identifier) @call (dot_index_expression field: (_) @member) (method_index_expression method: (_) @member)])
(parameters (identifier) @local)

(assignment_statement
  (expression_list . [(function_call name: (identifier) @_) (dot_index_expression table: (function_call name: (identifier) @_))])
  (#eq? @_ "require")) @import
