(function_definition
  declarator: (function_declarator declarator: (identifier) @_ parameters: (parameter_list (_) @name .))
  (#match? @_ "^(TYPED_)?TEST(_[A-Z]+)?$")) @test
(function_definition type: (_)? @returns declarator: [
  (function_declarator declarator: (identifier) @name)
  (pointer_declarator declarator: [
    (function_declarator declarator: (identifier) @name)
    (pointer_declarator declarator: (function_declarator declarator: (identifier) @name))])]
  (#not-match? @name "^(TYPED_)?TEST(_[A-Z]+)?$")) @function
(declaration declarator: [
  (function_declarator declarator: (identifier) @name)
  (pointer_declarator declarator: [
    (function_declarator declarator: (identifier) @name)
    (pointer_declarator declarator: (function_declarator declarator: (identifier) @name))])]) @declaration
(struct_specifier name: (type_identifier) @name body: (_)) @struct
(union_specifier name: (type_identifier) @name body: (_)) @struct
(enum_specifier name: (type_identifier) @name body: (_)) @enum
(type_definition declarator: (type_identifier) @name) @type
(preproc_function_def name: (_) @name) @macro
(preproc_def name: (_) @name value: (_)) @constant

(call_expression function: [(identifier) @call (field_expression field: (field_identifier) @member)])
(parameter_declaration declarator: [(identifier) @local (pointer_declarator declarator: (identifier) @local)])
(parameter_declaration declarator: (function_declarator declarator: (parenthesized_declarator (pointer_declarator declarator: (identifier) @local))))

(preproc_include path: (_) @import)

(argument_list (identifier) @passed)
