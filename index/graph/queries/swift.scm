(function_declaration name: (simple_identifier) @name) @function
(protocol_function_declaration name: (simple_identifier) @name) @function
(init_declaration "init" @name) @function
(class_declaration "struct" name: (type_identifier) @name) @struct
(class_declaration "enum" name: (type_identifier) @name) @enum
(class_declaration name: (type_identifier) @name) @class
(class_declaration name: (user_type (type_identifier) @name .)) @impl
(protocol_declaration name: (_) @name) @interface
(typealias_declaration name: (type_identifier) @name) @type

(inheritance_specifier (user_type (type_identifier) @base))

(call_expression . [(simple_identifier) @call (navigation_expression (navigation_suffix (simple_identifier) @member))])

(parameter (simple_identifier) @local . (user_type) @type)
(property_declaration (pattern (simple_identifier) @local) [(type_annotation) @type (call_expression . (simple_identifier) @made)])
