(call target: (identifier) @_ (arguments . (alias) @name) (#any-of? @_ "defmodule" "defprotocol")) @module
(call
  target: (identifier) @_
  (arguments . [(identifier) @name (call target: (identifier) @name) (binary_operator left: (call target: (identifier) @name))])
  (#any-of? @_ "def" "defp" "defmacro" "defmacrop" "defguard" "defdelegate")) @function
(call target: (identifier) @_ (arguments . (string) @name) (#eq? @_ "test")) @test

(call target: (identifier) @call (#not-match? @call "^(def[a-z]*|alias|import|use|require|doc|moduledoc|spec|if|case)$"))
(call target: (dot right: (identifier) @member) (arguments))
(call target: (dot left: (alias) right: (identifier) @member) .)
(binary_operator operator: "|>" right: (identifier) @call)

((call target: (identifier) @_ (arguments . [(alias) (dot)])) @import (#any-of? @_ "alias" "import"))
