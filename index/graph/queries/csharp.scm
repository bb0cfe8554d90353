(method_declaration returns: (_) @returns name: (_) @name) @function
(local_function_statement name: (_) @name) @function
(constructor_declaration name: (_) @name) @function
(property_declaration name: (_) @name) @property
(class_declaration name: (_) @name) @class
(record_declaration name: (_) @name) @class
(struct_declaration name: (_) @name) @struct
(interface_declaration name: (_) @name) @interface
(enum_declaration name: (_) @name) @enum
(delegate_declaration name: (_) @name) @type

(base_list [(identifier) @base (generic_name (identifier) @base) (qualified_name name: (identifier) @base)])

(invocation_expression function: [
  (identifier) @call
  (generic_name (identifier) @call)
  (member_access_expression name: [(identifier) @member (generic_name (identifier) @member)])
  (member_binding_expression name: [(identifier) @member (generic_name (identifier) @member)])])
(object_creation_expression type: [(identifier) @call (generic_name (identifier) @call) (qualified_name name: (identifier) @member)])

(parameter type: (_) @type name: (_) @local)
(variable_declaration type: (_) @type (variable_declarator name: (_) @local))
(variable_declarator name: (_) @local (object_creation_expression type: (_) @made))

(namespace_declaration name: (_) @package)
(file_scoped_namespace_declaration name: (_) @package)
(using_directive) @import
