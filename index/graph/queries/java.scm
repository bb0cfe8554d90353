(method_declaration type: (_) @returns name: (_) @name) @function
(constructor_declaration name: (_) @name) @function
(class_declaration name: (_) @name) @class
(record_declaration name: (_) @name) @class
(interface_declaration name: (_) @name) @interface
(annotation_type_declaration name: (_) @name) @interface
(enum_declaration name: (_) @name) @enum

(superclass [(type_identifier) @base (generic_type (type_identifier) @base)])
(type_list [(type_identifier) @base (generic_type (type_identifier) @base)])

(method_invocation !object name: (_) @call)
(method_invocation object: (_) name: (_) @member)
(method_reference "::" (identifier) @member)
(object_creation_expression type: [
  (type_identifier) @call
  (generic_type (type_identifier) @call)
  (scoped_type_identifier (type_identifier) @member .)])

(formal_parameter type: (_) @type name: (_) @local)
(enhanced_for_statement type: (_) @type name: (_) @local)
(field_declaration type: (_) @type declarator: (variable_declarator name: (_) @local))
(local_variable_declaration type: (_) @type declarator: (variable_declarator name: (_) @local))
(variable_declarator name: (_) @local value: (object_creation_expression type: (_) @made))

(package_declaration [(identifier) (scoped_identifier)] @package)
(import_declaration) @import
