(function_declaration (receiver_type (user_type (type_identifier) @owner)) (simple_identifier) @name) @function
(function_declaration (simple_identifier) @name) @function
(class_declaration "interface" (type_identifier) @name) @interface
(class_declaration (type_identifier) @name) @class
(object_declaration (type_identifier) @name) @class
(type_alias (type_identifier) @name) @type
(source_file (property_declaration (variable_declaration (simple_identifier) @name)) @variable)

(delegation_specifier [(user_type (type_identifier) @base) (constructor_invocation (user_type (type_identifier) @base))])

(call_expression . [(simple_identifier) @call (navigation_expression (navigation_suffix (simple_identifier) @member))])

(parameter (simple_identifier) @local (user_type) @type)
(class_parameter (simple_identifier) @local (user_type) @type)
(variable_declaration (simple_identifier) @local (user_type) @type)
(property_declaration (variable_declaration (simple_identifier) @local) (call_expression . (simple_identifier) @made))

(package_header (identifier) @package)
(import_header) @import
