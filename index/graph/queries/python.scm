(function_definition name: (identifier) @name return_type: (_)? @returns) @function
(class_definition name: (identifier) @name) @class
(module [(assignment left: (identifier) @name) @variable (expression_statement (assignment left: (identifier) @name) @variable)])

(class_definition superclasses: (argument_list [
  (identifier) @base
  (attribute attribute: (identifier) @base)
  (subscript value: (identifier) @base)]))

(call function: [(identifier) @call (attribute attribute: (identifier) @member)])
(decorator [(identifier) @call (attribute attribute: (identifier) @member)])

(parameters [
  (identifier) @local
  (default_parameter name: (identifier) @local)
  (typed_parameter (identifier) @local type: (_) @type)
  (typed_default_parameter name: (identifier) @local type: (_) @type)])
(assignment left: (identifier) @local)
(lambda_parameters (identifier) @local)
(for_statement left: (identifier) @local)
(assignment left: [(identifier) (attribute)] @local type: (_) @type)
(assignment left: [(identifier) (attribute)] @local !type right: [(call function: (_) @made) (identifier) @same])
(as_pattern (call function: (_) @made) alias: (_) @local)

[(import_statement) (import_from_statement)] @import

(argument_list [(identifier) @passed (attribute attribute: (_) @passed)
  (keyword_argument value: [(identifier) @passed (attribute attribute: (_) @passed)])])
