(function_definition type: (_)? @returns declarator: [
  (function_declarator declarator: [(field_identifier) (destructor_name) (operator_name) (qualified_identifier)] @name)
  (pointer_declarator declarator: (function_declarator declarator: [(field_identifier) (operator_name) (qualified_identifier)] @name))
  (reference_declarator (function_declarator declarator: (_) @name))]) @function
(field_declaration type: (_) @returns declarator: [
  (function_declarator declarator: (field_identifier) @name)
  (pointer_declarator declarator: (function_declarator declarator: (field_identifier) @name))
  (reference_declarator (function_declarator declarator: (field_identifier) @name))]) @declaration
(class_specifier name: (type_identifier) @name body: (_)) @class
(namespace_definition name: (_) @name) @module
(alias_declaration name: (_) @name) @type

(base_class_clause [(type_identifier) @base (qualified_identifier name: (type_identifier) @base) (template_type name: (_) @base)])

(call_expression function: [
  (template_function name: (identifier) @call)
  (field_expression field: (template_method name: (_) @member))
  (qualified_identifier name: [
    (identifier) @either
    (template_function name: (identifier) @either)
    (qualified_identifier name: [(identifier) @either (qualified_identifier name: (identifier) @either)])])])
(new_expression type: [(type_identifier) @call (qualified_identifier name: (type_identifier) @member)])
(declaration type: (type_identifier) @call declarator: [(identifier) (init_declarator value: [(argument_list) (initializer_list)])])

(parameter_declaration type: (_) @type declarator: [(identifier) @local (_ (identifier) @local)])
(field_declaration type: (_) @type declarator: [(field_identifier) @local (pointer_declarator (field_identifier) @local)])
(declaration type: (_) @type declarator: [
  (identifier) @local
  (pointer_declarator declarator: (identifier) @local)
  (init_declarator declarator: [(identifier) @local (_ (identifier) @local)])])
