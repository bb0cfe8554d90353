(function_item name: (_) @name return_type: (_)? @returns) @function
(function_signature_item name: (_) @name return_type: (_)? @returns) @function
(struct_item name: (_) @name) @struct
(union_item name: (_) @name) @struct
(enum_item name: (_) @name) @enum
(trait_item name: (_) @name) @trait
(type_item name: (_) @name) @type
(mod_item name: (_) @name body: (_)) @module
(const_item name: (_) @name) @constant
(static_item name: (_) @name) @variable
(macro_definition name: (_) @name) @macro
(impl_item type: [
  (type_identifier) @name
  (primitive_type) @name
  (scoped_type_identifier name: (_) @name)
  (reference_type type: (type_identifier) @name)
  (generic_type type: [(type_identifier) @name (scoped_type_identifier name: (_) @name)])]) @impl

(impl_item trait: [(type_identifier) @base (scoped_type_identifier name: (_) @base) (generic_type type: (type_identifier) @base)])

(call_expression function: [(identifier) @call (field_expression field: (_) @member) (scoped_identifier name: (_) @member)])
(generic_function function: [(identifier) @call (field_expression field: (_) @member) (scoped_identifier name: (_) @member)])
(macro_invocation macro: (identifier) @call)
(struct_expression name: (type_identifier) @call)
; A macro's arguments are only tokens, and most calls in tests are there.
(token_tree (identifier) @either . (token_tree . "("))

(parameter pattern: (identifier) @local type: (_) @type)
(field_declaration name: (_) @local type: (_) @type)
(let_declaration pattern: (identifier) @local type: (_) @type)
(let_declaration pattern: (identifier) @local !type value: [
  (call_expression function: [(identifier) (scoped_identifier)] @made)
  (struct_expression name: (_) @type)
  (closure_expression) @type
  (identifier) @same])
(let_declaration pattern: (identifier) @local)

(use_declaration argument: (_) @import)

(arguments [(identifier) @passed (scoped_identifier name: (_) @passed)])
