(jsx_opening_element name: (identifier) @call (#match? @call "^[A-Z]"))
(jsx_self_closing_element name: (identifier) @call (#match? @call "^[A-Z]"))

(jsx_expression [(identifier) @passed (member_expression property: (_) @passed)])
