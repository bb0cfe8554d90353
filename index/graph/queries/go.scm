(function_declaration name: (_) @name result: (_)? @returns) @function
(method_declaration
  receiver: (parameter_list (parameter_declaration type: [
    (type_identifier) @owner
    (generic_type type: (_) @owner)
    (pointer_type [(type_identifier) @owner (generic_type type: (_) @owner)])]))
  name: (_) @name
  result: (_)? @returns) @function
(method_elem name: (_) @name result: (_)? @returns) @function
(type_spec name: (_) @name type: (struct_type)) @struct
(type_spec name: (_) @name type: (interface_type)) @interface
(type_spec name: (_) @name) @type
(type_alias name: (_) @name) @type
(source_file (const_declaration (const_spec . name: (_) @name) @constant))
(source_file (var_declaration [(var_spec . name: (_) @name) @variable (var_spec_list (var_spec . name: (_) @name) @variable)]))

(field_declaration !name type: [(type_identifier) @base (qualified_type name: (_) @base)])

(call_expression function: [
  (identifier) @call
  (selector_expression field: (_) @member)
  (index_expression operand: (identifier) @call)])
(type_conversion_expression type: (generic_type type: [(type_identifier) @call (qualified_type name: (_) @member)]))
(composite_literal type: [(type_identifier) @call (qualified_type name: (_) @member)])

(parameter_declaration name: (_) @local type: (_) @type)
(field_declaration name: (_) @local type: (_) @type)
(var_spec name: (_) @local type: (_) @type)
(short_var_declaration left: (expression_list (identifier) @local))
(short_var_declaration left: (expression_list . (identifier) @local) right: (expression_list . [
  (call_expression function: (_) @made)
  (func_literal) @type
  (composite_literal type: (_) @type)
  (unary_expression operand: (composite_literal type: (_) @type))]))

(package_clause (package_identifier) @package)
(import_spec) @import

(argument_list [(identifier) @passed (selector_expression field: (_) @passed)])
