; A body is the sibling of its signature, and a call's arguments are the sibling of its name.
(program (function_signature (type_identifier)? @returns name: (_) @name) @function . (function_body) @end)
(program [(getter_signature name: (_) @name) (setter_signature name: (_) @name)] @function . (function_body) @end)
(_ (method_signature [
  (function_signature (type_identifier)? @returns name: (_) @name)
  (getter_signature name: (_) @name)
  (setter_signature name: (_) @name)
  (constructor_signature (identifier) @name . (formal_parameter_list))
  (factory_constructor_signature (identifier) @name . (formal_parameter_list))]) @function . (function_body) @end)
(declaration [
  (function_signature name: (_) @name)
  (constructor_signature (identifier) @name . (formal_parameter_list))
  (constant_constructor_signature (identifier) @name . (formal_parameter_list))]) @function
(local_function_declaration (lambda_expression (function_signature name: (_) @name))) @function
(class_definition name: (_) @name) @class
(mixin_declaration (identifier) @name) @trait
(enum_declaration name: (_) @name) @enum
(extension_declaration class: (type_identifier) @name) @impl
(type_alias . (type_identifier) @name) @type
(static_final_declaration . (identifier) @name) @constant
(expression_statement
  . (identifier) @_
  . (selector (argument_part (arguments . (argument (string_literal) @name))))
  (#any-of? @_ "test" "testWidgets")) @test

(superclass (type_identifier) @base)
(mixins (type_identifier) @base)
(interfaces (type_identifier) @base)

(_ (identifier) @call . (selector (argument_part)))
(_ [
  (selector [(unconditional_assignable_selector (identifier) @member) (conditional_assignable_selector (identifier) @member)])
  (unconditional_assignable_selector (identifier) @member)] . (selector (argument_part)))
(cascade_section [(cascade_selector (identifier) @member) (unconditional_assignable_selector (identifier) @member)] . (argument_part))
; `f<T>(x)` is often read as two comparisons.
(relational_expression
  . (relational_expression [(identifier) @call (selector (_ (identifier) @member))] . (relational_operator))
  [(parenthesized_expression) (record_literal)] .)
(constructor_invocation [(type_identifier) @call (identifier) @member])
(new_expression [(type_identifier) @either (identifier) @member])
(const_object_expression [(type_identifier) @either (identifier) @member])

(formal_parameter (type_identifier) @type (identifier) @local)
(declaration (type_identifier) @type (initialized_identifier_list (initialized_identifier . (identifier) @local)))
(initialized_identifier . (identifier) @local . (identifier) @made . (selector (argument_part)) .)
(initialized_variable_definition (type_identifier) @type name: (_) @local)
(initialized_variable_definition name: (_) @local . (identifier) @made . (selector (argument_part)) .)

[(import_or_export) (part_directive) (part_of_directive)] @import

(argument . (identifier) @passed .)
(named_argument (label) . (identifier) @passed .)
