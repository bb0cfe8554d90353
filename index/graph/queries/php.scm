(function_definition name: (_) @name return_type: (_)? @returns) @function
(method_declaration name: (_) @name return_type: (_)? @returns) @function
(class_declaration name: (_) @name) @class
(interface_declaration name: (_) @name) @interface
(trait_declaration name: (_) @name) @trait
(enum_declaration name: (_) @name) @enum
(const_element . (name) @name) @constant

(base_clause [(name) @base (qualified_name (name) @base)])
(class_interface_clause [(name) @base (qualified_name (name) @base)])
(use_declaration [(name) @base (qualified_name (name) @base)])

(function_call_expression function: [(name) @call (qualified_name (name) @either)])
(member_call_expression name: (name) @member)
(nullsafe_member_call_expression name: (name) @member)
(scoped_call_expression name: (name) @member)
(object_creation_expression [(name) @call (qualified_name (name) @either)])

(simple_parameter type: (_) @type name: (_) @local)
(property_promotion_parameter type: (_) @type name: (_) @local)
(property_declaration type: (_) @type (property_element name: (_) @local))
(assignment_expression left: (_) @local right: (object_creation_expression [(name) (qualified_name)] @made))

(namespace_definition name: (_) @package)
[(namespace_use_declaration) (require_expression) (require_once_expression) (include_expression) (include_once_expression)] @import
