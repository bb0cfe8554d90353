(function_declaration name: (identifier) @name return_type: (_)? @returns) @function
(method_definition name: (_) @name return_type: (_)? @returns) @function
(method_signature name: (_) @name return_type: (_)? @returns) @function
(abstract_method_signature name: (_) @name) @function
(public_field_definition name: (_) @name value: [(arrow_function) (function_expression)]) @function
(function_signature name: (identifier) @name) @declaration
(abstract_class_declaration name: (_) @name) @class
(interface_declaration name: (_) @name) @interface
(enum_declaration name: (_) @name) @enum
(type_alias_declaration name: (_) @name) @type
(internal_module name: (_) @name) @module

(extends_clause value: [(identifier) @base (member_expression property: (_) @base)])
(implements_clause [(type_identifier) @base (generic_type name: (type_identifier) @base)])
(extends_type_clause [(type_identifier) @base (generic_type name: (type_identifier) @base)])

; The grammar reads `await f<T>(x)` as a call of `await f`.
(call_expression function: (await_expression [(identifier) @call (member_expression property: (_) @member)]))

(required_parameter pattern: (identifier) @local type: (_)? @type)
(variable_declarator name: (identifier) @local type: (_) @type)
(public_field_definition name: (_) @local [type: (_) @type value: (new_expression constructor: (_) @made)])
