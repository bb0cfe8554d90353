(function_declaration name: (identifier) @name) @function
(method_definition name: (_) @name) @function
(field_definition property: (_) @name value: [(arrow_function) (function_expression)]) @function
(class_heritage [(identifier) @base (member_expression property: (_) @base)])
(formal_parameters (identifier) @local)
