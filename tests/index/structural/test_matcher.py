"""Which code a pattern matches, in each language."""
# ruff: noqa: E501 (a case reads best on one line)

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from agent.changes.files import ProjectFiles
from index.structural.matcher import find_matches, may_match
from index.structural.patterns import PatternError, compile_pattern
from index.structural.search import StructuralSearch
from index.structural.trees import Trees

# A function's body in each language, a line comment, and what ends a statement.
BODIES = {
    "python": ("def f():\n    §\n", "#", ""),
    "javascript": ("function f() {\n§\n}\n", "//", ";"),
    "typescript": ("class C { f(): void {\n§\n} }\n", "//", ";"),
    "tsx": ("const F = () => {\n§\nreturn <a/>; };\n", "//", ";"),
    "go": ("package p\nfunc f() {\n§\n}\n", "//", ""),
    "rust": ("fn f() {\n§\n}\n", "//", ";"),
    "c": ("void f(void) {\n§\n}\n", "//", ";"),
    "cpp": ("void C::f() {\n§\n}\n", "//", ";"),
    "objc": ("void f() {\n§\n}\n", "//", ";"),
    "java": ("class C { void f() {\n§\n} }\n", "//", ";"),
    "csharp": ("class C { void F() {\n§\n} }\n", "//", ";"),
    "ruby": ("def f\n§\nend\n", "#", ""),
    "php": ("<?php\nfunction f() {\n§\n}\n", "//", ";"),
    "kotlin": ("fun f() {\n§\n}\n", "//", ""),
    "swift": ("func f() {\n§\n}\n", "//", ""),
    "dart": ("void f() {\n§\n}\n", "//", ";"),
    "lua": ("function f()\n§\nend\n", "--", ""),
    "elixir": ("def f do\n§\nend\n", "#", ""),
    "scala": ("def f() = {\n§\n}\n", "//", ""),
}


def matches(language, pattern, source):
    compiled, data = compile_pattern(pattern, language), source.encode()
    found = find_matches(compiled, Trees(language, data))
    assert may_match(compiled, data) or not found
    return found


def texts(language, pattern, source):
    return [source.encode()[match.start : match.end].decode() for match in matches(language, pattern, source)]


def body(language, *statements):
    template, _, end = BODIES[language]
    source = template.replace("§", "\n    ".join(statement + end for statement in statements))
    assert not Trees(language, source.encode()).root.has_error
    return source


CALLS = [
    ("go1($X)", ["go1(a)", "go1(a, b)", "go1()", "go1s(a)", "o.go1(a)"], ["go1(a)"]),
    ("go1()", ["go1(a)", "go1( )"], ["go1( )"]),
    ("go1($_, $_)", ["go1(a)", "go1(a, b)", "go1(1, 2, 3)"], ["go1(a, b)"]),
    ("go1($$$A)", ["go1()", "go1(a)", "go1(a, g(b), 3)"], ["go1()", "go1(a)", "go1(a, g(b), 3)"]),
    ("go1($A, $$$R)", ["go1()", "go1(a)", "go1(a, b, c)"], ["go1(a)", "go1(a, b, c)"]),
    ("go1($$$, 3)", ["go1(3)", "go1(1, 2, 3)", "go1(3, 1)"], ["go1(3)", "go1(1, 2, 3)"]),
    ("go1($$$, 2, $$$)", ["go1(2)", "go1(1, 2, 3)", "go1(1)"], ["go1(2)", "go1(1, 2, 3)"]),
    ("go1($X, $X)", ["go1(a+b, a + b)", "go1(a, b)", 'go1("a b", "ab")'], ["go1(a+b, a + b)"]),
    ("go1($X)", ["go1(go1(a))"], ["go1(go1(a))", "go1(a)"]),
    ("go1($X)", ["v = go1(a.b(c).d)", "g(1, go1(2) + 3)"], ["go1(a.b(c).d)", "go1(2)"]),
    ("go1($X)", ["go1(a).next()", "go1(\n      b)"], ["go1(a)", "go1(\n      b)"]),
    ("go1($X)", ['g("go1(a)")'], []),
    ('go1("x")', ['go1("x")', 'go1("y")', "go1(x)"], ['go1("x")']),
    ('go1("id: $N")', ['go1("id: 7")', 'go1("no")'], ['go1("id: 7")']),
    ("go1(1)", ["go1(1)", "go1(12)", 'go1("1")'], ["go1(1)"]),
    (
        "$O.shut()",
        ["a.shut()", "a.b.shut()", "g(1).shut()", "shut()", "a.shut(1)"],
        ["a.shut()", "a.b.shut()", "g(1).shut()"],
    ),
    ("a.b.put($$$)", ["a.b.put(1)", "z.a.b.put(1)", "a.put(1)"], ["a.b.put(1)"]),
    ("log.$M($X)", ["log.info(1)", "log.warn(2)", "dog.info(3)"], ["log.info(1)", "log.warn(2)"]),
    ("$O.one($X).two($Y)", ["a.one(1).two(2).three()", "a.one(1)"], ["a.one(1).two(2)"]),
    ("$F(7)", ["g(7)", "h(8)"], ["g(7)"]),
    ("$A == $A", ["v = a == a", "v = a == b", "v = g(1) == g( 1 )"], ["a == a", "g(1) == g( 1 )"]),
    ("$A * $B", ["v = g(1) * b", "v = a + b"], ["g(1) * b"]),
    ("$A + 1", ["v = a.b + 1", "v = a - 1"], ["a.b + 1"]),
    ("v = $X", ["v = g(1)", "w = 2"], ["v = g(1)"]),
    ("a.b = $X", ["a.b = 1", "a.c = 1"], ["a.b = 1"]),
    ("$O.size", ["v = a.size", "v = a.sized"], ["a.size"]),
    ("needle", ["g(needle)", 'g("needle")', "g(needles)"], ["needle"]),
    ("one(); two()", ["one()", "two()", "g(one(), two())"], None),
]


@pytest.mark.parametrize("language", BODIES)
def test_the_usual_forms_match_in_every_language(language):
    def spelled(code):
        if language != "php":
            return code
        return re.sub(r"(?<![\w$>\"])([abcvwzo]|log|dog)\b(?![(\"])", r"$\1", code.replace(".", "->"))

    wrong = []
    for pattern, statements, expected in CALLS:
        source = body(language, *map(spelled, statements))
        try:
            found = texts(language, spelled(pattern), source)
        except PatternError as error:
            found = str(error)
        if len(found) != 1 if expected is None else found != list(map(spelled, expected)):
            wrong.append((pattern, found))
    assert wrong == []


@pytest.mark.parametrize("language", BODIES)
def test_comments_neither_match_nor_get_in_the_way(language):
    mark = BODIES[language][1]
    source = body(language, f"{mark} go1(hidden)\n    go1( {mark} why\n    1)")
    assert texts(language, "go1($X)", source) == [f"go1( {mark} why\n    1)"]


# Each source marks what must match with «».
SHAPES = """
python ¦ def $F($$$P): $$$B ¦ «def a(): pass»⏎async «def b(x, y=1):⏎    x⏎    y»
python ¦ def $F($$$) ¦ «def a(x)» -> int: pass
python ¦ class $C(Base): $$$ ¦ «class A(Base):⏎    x = 1»⏎class B: pass
python ¦ class $C ¦ «class A»(Base): pass
python ¦ if $C:⏎    return $X ¦ def f():⏎    «if a:⏎        return 1»⏎    if b:⏎        g()⏎        return 2
python ¦ if $C: $$$B ¦ «if a:⏎  b»⏎if c:⏎  d⏎else:⏎  e
python ¦ try:⏎    $$$A⏎except $E:⏎    pass ¦ «try:⏎  a⏎  b⏎except X:⏎  pass»⏎try:⏎  a⏎except X:⏎  log()
python ¦ except: $$$ ¦ try: a⏎except X: b⏎«except: c»
python ¦ with open($P) as $F: $$$ ¦ «with open(p) as f:⏎  f.read()»
python ¦ for $I in range(len($X)): $$$ ¦ «for i in range(len(x)): pass»⏎for i in x: pass
python ¦ from $M import $$$ ¦ «from a.b import c, d»⏎import e
python ¦ import $M ¦ «import a.b»⏎from c import d
python ¦ @route($$$) ¦ «@route("/", x=1)»⏎def f(): route(1)
python ¦ sum($X) ¦ «sum(x for x in y)»⏎«sum([1],)»
python ¦ f($$$, timeout=$T) ¦ «f(1, timeout=2)»⏎f(1, retries=2)
python ¦ g($X) ¦ f"{«g(1)»} g(2)"⏎'''g(3)'''
python ¦ $X is None ¦ «a is None»⏎a is not None
python ¦ f([$$$A], [$$$A]) ¦ «f([1, a+b], [1,a + b])»⏎f([1], [1, 2])⏎«f([], [])»
python ¦ f("$A-$B") ¦ «f("a-b-c")»⏎f("ab")
python ¦ return ¦ def f():⏎  «return»⏎  return 1
python ¦ raise $E($$$) ¦ «raise A("x")»⏎raise⏎«raise B()» from e
python ¦ {$$$, "k": $V} ¦ v = «{"a": 1, "k": 2}»⏎w = {"k": 1, "a": 2}
python ¦ [$X for $X in $Y] ¦ «[a for a in b]»⏎[a for c in b]
python ¦ lambda $X: $X ¦ f(«lambda a: a», lambda a: b)
python ¦ await $X ¦ async def f(): v = «await g()»
javascript ¦ const $A = require($M) ¦ «const a = require('a')»;⏎«const {b} = require("b")»⏎let c = require('c');
javascript ¦ var $A = $B; ¦ «var a = 1;»⏎«var b = 2»
javascript ¦ function $F($$$) { $$$ } ¦ «function a() {}»⏎export async «function b(c) { d(); e(); }»
javascript ¦ function $F($$$) ¦ «function a(b)» { c(); }
javascript ¦ render() { $$$ } ¦ class A { «render() { return 1; }» other() {} }
javascript ¦ class $A extends $B { $$$ } ¦ «class A extends B { m() {} n() {} }» class C {}
javascript ¦ ($$$) => $X ¦ f(«(a, b) => a», «() => { b(); }»)
javascript ¦ {a: $X} ¦ f(«{a: 1}», {b: 1}, {a: 1, b: 2})
javascript ¦ color: $X ¦ f({a: 1, «color: 'red'»})
javascript ¦ import $A from $M ¦ «import a from 'a'»;⏎«import {b} from "b"»
javascript ¦ import { $$$ } from 'x' ¦ «import {a, b} from 'x'»;⏎import {c} from 'y'
javascript ¦ if ($C) $S ¦ «if (a) b();»⏎«if (c) { d(); }»⏎if (e) f(); else g();
javascript ¦ if ($C) { $$$; return $X; } ¦ function f() { «if (a) { b(); c(); return 1; }» if (d) { e(); } }
javascript ¦ $A && $A() ¦ «a.b && a.b()»; a && b();
javascript ¦ new $C($$$) ¦ «new A(1)»; A(1);
javascript ¦ $A?.b() ¦ «a?.b()»; a.b();
javascript ¦ g($X) ¦ `g(1) ${«g(2)»}`; /g(3)/; <a b={«g(4)»}>g(5)</a>
javascript ¦ $("#a").$M($$$) ¦ «$("#a").hide()»; $("#b").hide()
javascript ¦ await $X ¦ async function f() { v = «await g()»; }
javascript ¦ catch ($E) { } ¦ try {} «catch (e) {}» try {} catch (e) { log(e); }
javascript ¦ for (let $I = 0; $I < $N; $I++) { $$$ } ¦ «for (let i = 0; i < n; i++) { a(); }» for (let i = 0; j < n; i++) {}
javascript ¦ switch ($X) { $$$ } ¦ «switch (a) { case 1: b(); default: c(); }»
javascript ¦ throw new Error($M) ¦ «throw new Error("a")»;
typescript ¦ $X as any ¦ f(«a.b as any», a as T)
typescript ¦ interface $I { $$$ } ¦ export «interface A { b: string; c(): void }»
typescript ¦ useState<$T>($X) ¦ «useState<string>("")»; useState(1);
typescript ¦ function $F($$$): $R { $$$ } ¦ «function a(b: T): void {}» function c() {}
typescript ¦ let $X: $T = $V ¦ «let a: B[] = []»; let c = 1;
typescript ¦ type $T = $U ¦ «type A = B | C»;
typescript ¦ $O.get<$T>($U) ¦ async function f() { await «a.get<B>(c)»; «d.get<E>(g)» }
typescript ¦ $X! ¦ f(«a.b!», !c)
tsx ¦ <Button $$$>$$$</Button> ¦ v = <p>«<Button a="1" b>Go</Button>»<Link>x</Link></p>
tsx ¦ <$T key={$K} /> ¦ v = [«<A key={1} />», <A id={1} />]
go ¦ fmt.Println($X) ¦ package p⏎func f() { «fmt.Println(a)»; «fmt.Println(g(1))»; fmt.Println(a, b) }
go ¦ if err != nil { $$$ } ¦ package p⏎func f() {⏎«if err != nil {⏎a()⏎return err⏎}»⏎if ok { b() }⏎}
go ¦ if $E != nil { return $E } ¦ package p⏎func f() {⏎«if e != nil {⏎return e⏎}»⏎if e != nil { return nil }⏎}
go ¦ if $C { $$$; return $$$ } ¦ package p⏎func f() {⏎«if e {⏎a()⏎return 1, e⏎}»⏎if e { b() }⏎}
go ¦ func $F($$$) error { $$$ } ¦ package p⏎«func a(b int, c T) error { return nil }»⏎func d() {}
go ¦ func ($R *$T) $M($$$) { $$$ } ¦ package p⏎«func (s *S) A() { b() }»⏎func (s S) B() {}
go ¦ func $F($$$) ¦ package p⏎«func a(b int)» error { return nil }
go ¦ $A, err := $F($$$) ¦ package p⏎func f() { «a, err := os.Open(p)»; b := g() }
go ¦ defer $X.Close() ¦ package p⏎func f() { «defer r.Body.Close()»; r.Close() }
go ¦ type $T struct { $$$ } ¦ package p⏎«type A struct {⏎a int⏎b T⏎}»⏎type B int
go ¦ for $K, $V := range $M { $$$ } ¦ package p⏎func f() { «for _, v := range m { g(v) }» }
go ¦ make($T, $N) ¦ package p⏎var v = «make([]int, 3)»
go ¦ len($X) == 0 ¦ package p⏎var v = «len(a) == 0»
go ¦ &$T{$$$} ¦ package p⏎var v = «&A{b: 1, c: 2}»
go ¦ import $P ¦ package p⏎«import "fmt"»
rust ¦ $X.unwrap() ¦ fn f() { «a.b().unwrap()»; assert_eq!(«c.unwrap()», 1); vec![«d.unwrap()»; 2]; }
rust ¦ println!($$$) ¦ fn f() { «println!("{}", a + 1)»; «println!()»; eprintln!("x"); println(1); }
rust ¦ assert_eq!($A, $B) ¦ fn f() { «assert_eq!(a.b(1, 2), c + 1)»; assert_eq!(a, b, "c"); }
rust ¦ vec![$$$] ¦ fn f() { let v = «vec![1, 2]»; }
rust ¦ fn $F($$$) -> $R { $$$ } ¦ pub async «fn a(b: T) -> U { c }» fn d() {} impl S { «fn e(&self) -> u8 { 1 }» }
rust ¦ fn $F($$$) ¦ «fn a(b: T)» -> U { c }
rust ¦ let $X = $V ¦ fn f() { «let a = 1»; let b: u8 = 2; }
rust ¦ let mut $X = Vec::new(); ¦ fn f() { «let mut a = Vec::new();» let b = Vec::new(); }
rust ¦ if let Some($X) = $Y { $$$ } ¦ fn f() { «if let Some(a) = b.c() { d(); }» }
rust ¦ match $X { $$$ } ¦ fn f() { «match a { 1 => b, _ => c }» }
rust ¦ impl $T for $S { $$$ } ¦ «impl A for B<C> { fn d() {} }» impl E {}
rust ¦ struct $S { $$$ } ¦ pub «struct A { b: u8, c: u8 }»
rust ¦ Ok($X) ¦ fn f() -> R { «Ok(())» }
rust ¦ $X? ¦ fn f() { «a()?»; }
rust ¦ use $P; ¦ «use a::b;»
rust ¦ #[derive($$$)] ¦ «#[derive(A, B)]» #[cfg(c)] struct D;
rust ¦ unsafe { $$$ } ¦ fn f() { «unsafe { a(); b() }» }
c ¦ free($P) ¦ void free(void *p); void f() { «free(a)»; if (b) «free(b->c)»; }
c ¦ free($P); ¦ void f() { «free(a);» v = (free(b), 1); }
c ¦ malloc(sizeof($T)) ¦ void f() { a = «malloc(sizeof(struct b))»; c = «malloc(sizeof(d))»; e = «malloc(sizeof(int))»; }
c ¦ if ($P) free($P); ¦ void f() { «if (a) free(a);» if (a) free(b); }
c ¦ if ($P != NULL) { free($P); } ¦ void f() { «if (a != NULL) {⏎free(a);⏎}» }
c ¦ $P->next ¦ void f() { v = «a->next»; v = a.next; }
c ¦ int $F($$$) { $$$ } ¦ static «int a(void) { return 1; }» void b() {}
c ¦ $T *$P = malloc($N) ¦ void f() { «char *a = malloc(3)»; }
c ¦ return $X ¦ int f() { «return -1»; return; }
c ¦ for ($A; $B; $C) { $$$ } ¦ void f() { «for (i = 0; i < n; i++) { a(); }» }
c ¦ while ($C) $S ¦ void f() { «while (a) b();» «while (c) { d(); }» }
c ¦ struct $S { $$$ } ¦ «struct a { int b; char c; }»;
c ¦ #include $H ¦ «#include <a.h>»⏎«#include "b.h"»⏎
c ¦ goto $L ¦ void f() { «goto out»; }
cpp ¦ std::move($X) ¦ void f() { g(«std::move(a)», move(b)); }
cpp ¦ delete $P ¦ void f() { «delete a»; }
cpp ¦ std::make_unique<$T>($$$) ¦ auto v = «std::make_unique<A>(1, 2)»;
cpp ¦ $P->reset() ¦ void f() { «a.b->reset()»; a.reset(); }
cpp ¦ class $C { $$$ } ¦ «class A { public: int b; void c(); }»;
cpp ¦ void $F($$$) { $$$ } ¦ «void a() {}» class B { «void c(int d) { e(); }» }; «void B::f() {}»
cpp ¦ std::cout << $X ¦ void f() { «std::cout << a» << b; }
cpp ¦ static_cast<$T>($X) ¦ int v = «static_cast<int>(a)»;
java ¦ System.out.println($X) ¦ class A { void f() { «System.out.println("a" + b)»; System.err.println(c); } }
java ¦ new $T($$$) ¦ class A { Object v = «new B<C>(1)», w = «new D()» {}; }
java ¦ void $M($$$) { $$$ } ¦ class A { @Test public «void a(int b, C d) { e(); }» int f() { return 1; } }
java ¦ public $R $M($P) { $$$ } ¦ class A { «public int a(int b) { return 1; }» public int c() { return 1; } }
java ¦ int $X = $V; ¦ class A { private «int a = 1;» void f() { «int b = 2;» } }
java ¦ class $C { $$$ } ¦ public «class A { int b; void c() {} }»
java ¦ catch ($T $E) { } ¦ class A { void f() { try {} «catch (B e) {}» catch (C e) { g(); } } }
java ¦ try { $$$ } catch ($E) { $$$ } ¦ class A { void f() { «try { a(); } catch (B e) { c(); }» } }
java ¦ @Override ¦ class A { «@Override» @Test void f() {} }
java ¦ throw new $E($$$) ¦ class A { void f() { «throw new B("c")»; } }
java ¦ import $P; ¦ «import a.b.C;»
java ¦ this.$F = $F ¦ class A { A() { «this.a = a»; this.a = b; } }
csharp ¦ Console.WriteLine($X) ¦ «Console.WriteLine(1)»; class A { void F() => «Console.WriteLine($"a{b}")»; }
csharp ¦ void $M($$$) { $$$ } ¦ class A { public «void B(int c) { «void D() {}» }» }
csharp ¦ $X.Dispose() ¦ class A { void F() { «this.Dispose()»; «a.b.Dispose()»; } }
csharp ¦ await $X.ConfigureAwait(false) ¦ class A { async void F() { «await B().ConfigureAwait(false)»; } }
csharp ¦ var $X = new $T($$$) ¦ class A { void F() { «var a = new B(1)»; } }
csharp ¦ public $T $P { get; set; } ¦ class A { «public int B { get; set; }» public int C { get; } }
csharp ¦ using $N; ¦ «using A.B;»
csharp ¦ foreach (var $X in $Y) { $$$ } ¦ class A { void F() { «foreach (var a in b) { c(); }» } }
ruby ¦ puts($X) ¦ «puts(a)»⏎«puts b»⏎puts c, d⏎io.puts e
ruby ¦ puts $X ¦ «puts(a)»⏎«puts "b#{c}"»
ruby ¦ $X.save($$$) ¦ «a.save»⏎«b.save(c: 1)»
ruby ¦ $X.each { |$I| $$$ } ¦ «a.each { |b| c; d }»
ruby ¦ $X.each do |$I|⏎$$$⏎end ¦ «a.each do |b|⏎c⏎d⏎end»
ruby ¦ open($P) ¦ «open(a)» do |b|⏎c⏎end
ruby ¦ def $M($$$)⏎$$$⏎end ¦ «def a(b)⏎c⏎d⏎end»⏎«def e⏎end»
ruby ¦ class $C < $B⏎$$$⏎end ¦ «class A < B⏎def c; end⏎end»
ruby ¦ $X.nil? ¦ v = «a.b.nil?»
ruby ¦ raise $E, $M ¦ «raise A, "b"»⏎raise C
ruby ¦ return $X if $C ¦ «return 1 if a»
php ¦ $X->save($$$) ¦ <?php «$this->a->save(1)»; «$b->save()»;
php ¦ $this->$M($X) ¦ <?php «$this->a(1)»; $b->a(1);
php ¦ $C::find($X) ¦ <?php «User::find(1)»; «static::find($a)»;
php ¦ $_GET[$K] ¦ <?php f(«$_GET['a']», $b['a']);
php ¦ echo $X; ¦ <p>echo 1;</p><?php «echo $a . "b";»
php ¦ function $F($$$) { $$$ } ¦ <?php «function a($b) { c(); }» class D { public «function e() {}» }
php ¦ new $C($$$) ¦ <?php $v = «new \\A\\B(1)»;
php ¦ isset($X) ? $X : $Y ¦ <?php $v = «isset($a['b']) ? $a['b'] : 1»;
php ¦ class $C extends $B { $$$ } ¦ <?php «class A extends B { const C = 1; }»
php ¦ foreach ($A as $K => $V) { $$$ } ¦ <?php «foreach ($a as $b => $c) { d(); }»
dart ¦ dispose($X) ¦ class A { void dispose(int x) {} void f() { «dispose(a)»; var v = «dispose(b)»; } int g() => «dispose(c)»; }
dart ¦ dispose($X) ¦ final v = «dispose(1)»; void f() async { await «dispose(2)»; return «dispose(3)»; g(a: «dispose(4)»); [«dispose(5)»]; }
dart ¦ dispose($X) ¦ void f() { if («dispose(1)») {} v = c ? «dispose(2)» : !«dispose(3)»; '${«dispose(4)»}'; «dispose(5)»..a(); }
dart ¦ $X.dispose() ¦ void f() { «super.dispose()»; «this.a.dispose()»; «a!.dispose()»; «a[0].dispose()»; a?.dispose(); }
dart ¦ $X?.dispose() ¦ void f() { «a.b?.dispose()»; a.dispose(); }
dart ¦ if ($X != null) $X.dispose() ¦ void f() { «if (a.b != null) a.b.dispose()»; if (a != null) b.dispose(); }
dart ¦ setState(() { $$$ }) ¦ void f() { «setState(() { a = 1; b = 2; })»; }
dart ¦ Text($S, style: $T) ¦ var v = Row(children: [«Text('a', style: b)», Text('c')]);
dart ¦ child: $X ¦ var v = A(«child: B()», key: c);
dart ¦ void $F($$$) { $$$ } ¦ «void a() {}» class B { @override «void c(int d) { e(); }» }
dart ¦ Widget build(BuildContext $C) { $$$ } ¦ class A { «Widget build(BuildContext c) { return b; }» }
dart ¦ class $C extends StatelessWidget { $$$ } ¦ «class A extends StatelessWidget { final b = 1; }» class C {}
dart ¦ final $X = $V; ¦ void f() { «final a = b.c(1);» }
dart ¦ await $X ¦ void f() async { «await a.b(1)»; }
dart ¦ return $X ¦ int f() { «return a.b(1)»; }
dart ¦ import $P; ¦ «import 'a.dart';»
dart ¦ print('a') ¦ void f() { «print('a')»; print('b'); }
dart ¦ g<$T>($X) ¦ void f() { «g<A>(a)»; v = «g<B>(b.c())»; return «g<C>(d: 1)»; v = «g<List<D>>(1)»; v = g<E>(); }
dart ¦ $O.read<$T>($$$) ¦ void f() { «a.read<A>()»; v = «b.c.read<B>(1)»; v = «d.read<C>(1, 2)»; }
dart ¦ $F<$T>(builder: $B) ¦ var v = «Route<void>(builder: (_) => a)»;
dart ¦ Future<void>.delayed($X) ¦ void f() async { «Future<void>.delayed(a)»; await «Future<void>.delayed(b)»; }
dart ¦ new $T($$$) ¦ var v = «new A(1)»;
kotlin ¦ $X!! ¦ val v = «a.b!!»
kotlin ¦ $X?.let { $$$ } ¦ fun f() { «a?.let { b(it) }» }
kotlin ¦ launch($X) ¦ fun f() { «launch(a)» { b() } }
kotlin ¦ fun $F($$$) { $$$ } ¦ private «fun a(b: C) { d() }»
kotlin ¦ val $X = $V ¦ «val a = 1»⏎var b = 2
swift ¦ guard let $X = $Y else { $$$ } ¦ func f() { «guard let a = b else { return }» }
swift ¦ func $F($$$) { $$$ } ¦ public «func a(b: C) { d() }»
swift ¦ g(to: $X) ¦ «g(to: 1)»⏎g(at: 1)
swift ¦ print($X) ¦ «print("a \\(b)")»
lua ¦ local $X = require($M) ¦ «local a = require("a")»
lua ¦ $O:close() ¦ «a.b:close()»⏎a.close()
lua ¦ function $F($$$) $$$ end ¦ «function a(b)⏎c()⏎d()⏎end»
lua ¦ if $C then $$$ end ¦ «if a then b() c() end»
lua ¦ #$X == 0 ¦ v = «#a == 0»
swift ¦ import $M ¦ «import A»
csharp ¦ throw new $E() ¦ class A { void F() { «throw new B()»; v = a ?? «throw new C()»; } }
csharp ¦ new byte[$N] ¦ class A { byte[] v = «new byte[2]»; }
tsx ¦ <a href=$U /> ¦ v = [«<a href="b" />», «<a href={c} />»]
lua ¦ return $X ¦ «return a»
elixir ¦ IO.inspect($X) ¦ «IO.inspect(a)»⏎«IO.inspect b»
elixir ¦ $A |> Enum.map($F) ¦ «a |> Enum.map(&b/1)»
elixir ¦ def $F($$$) do⏎$$$⏎end ¦ «def a(b) do⏎c⏎d⏎end»
elixir ¦ defmodule $M do⏎$$$⏎end ¦ «defmodule A.B do⏎c⏎end»
elixir ¦ {:ok, $X} ¦ «{:ok, a}» = {:error, b}
bash ¦ rm -rf $X ¦ «rm -rf "$a"»⏎# rm -rf b⏎echo "rm -rf c"
bash ¦ echo $$$ ¦ «echo a b» | cat⏎v=$(«echo c»)
bash ¦ cd \\$HOME ¦ «cd $HOME»⏎cd $PWD
bash ¦ if $C; then $$$; fi ¦ «if a; then⏎b⏎c⏎fi»
css ¦ color: $V ¦ a { «color: red»; top: 0 }
css ¦ margin: 10px ¦ a { «margin: 10px»; margin: 20px; }
haskell ¦ map $F $X ¦ v = «map f xs»
hcl ¦ count = $N ¦ a {⏎«count = 2»⏎}
ocaml ¦ print_string $X ¦ let () = «print_string "a"»
zig ¦ free($P) ¦ fn f() void { «free(a)»; }
proto ¦ string $F = 1 ¦ message A { «string b = 1»; }
"""


def marked(source):
    """The source without its marks, and the text between each pair."""
    plain, opened, spans = "", [], []
    for character in source:
        if character == "«":
            opened.append(len(plain))
        elif character == "»":
            spans.append((opened.pop(), len(plain)))
        else:
            plain += character
    return plain, [plain[start:end] for start, end in sorted(spans, key=lambda span: (span[0], -span[1]))]


@pytest.mark.parametrize("row", SHAPES.strip().split("\n"), ids=lambda row: row.rpartition(" ¦ ")[0])
def test_a_shape_matches_what_is_marked(row):
    language, pattern, source = row.replace("⏎", "\n").split(" ¦ ")
    plain, expected = marked(source)
    assert texts(language, pattern, plain + "\n") == expected


@pytest.mark.parametrize("language", BODIES)
@pytest.mark.parametrize("pattern", ["f(((", "f($X", "$A +", ") (", "} f() {", "a) + (b", "$X", "", "f($A $B"])
def test_a_broken_pattern_is_an_error(language, pattern):
    with pytest.raises(PatternError, match="cannot be parsed"):
        compile_pattern(
            pattern.replace("+", "+ (" if language == "scala" else "+"), language
        )  # it has postfix operators


def test_a_pattern_that_is_only_a_comment_is_an_error():
    with pytest.raises(PatternError, match="cannot be parsed"):
        compile_pattern("# note", "python")


def test_a_pasted_pattern_may_be_indented_and_have_crlf():
    assert texts("python", "\r\n    if $C:\r\n        g()\r\n", "if a:\n\tg()\n") == ["if a:\n\tg()"]


def test_a_file_with_an_error_elsewhere_still_matches():
    assert texts("c", "free($P)", "int @@ broken;\nvoid f() { free(a); }\n") == ["free(a)"]


def test_a_pattern_past_a_limit_is_refused():
    with pytest.raises(PatternError, match="2,000 characters"):
        compile_pattern("f(" * 2000, "python")
    with pytest.raises(PatternError, match="30 metavariables"):
        compile_pattern(f"f({'$A,' * 31})", "python")
    with pytest.raises(PatternError, match="too deeply"):
        matches("javascript", "[" * 900 + "]" * 900, "[" * 900 + "]" * 900)


def test_a_pattern_with_too_many_ways_to_match_is_refused():
    with pytest.raises(PatternError, match="too many ways"):
        matches("python", "f($$$, $$$, $$$, $$$, $$$, 2, 2)", f"f(2, {'1, ' * 200})")


@pytest.mark.parametrize(
    ("name", "pattern", "source"),
    [
        ("a.md", "> x", "> " * 300 + "x"),
        ("a.md", "- x", "".join("  " * depth + "- x\n" for depth in range(300))),
        ("a.py", "f($X)", "".join(" " * depth + "if x:\n" for depth in range(600)) + " " * 600 + "f('a')"),
    ],
    ids=["quotes", "lists", "blocks"],
)
def test_nesting_that_would_crash_the_grammar_is_left_out(tmp_path, name, pattern, source):
    (tmp_path / name).write_text(source)
    search = StructuralSearch(ProjectFiles(tmp_path), tmp_path, pattern, name[2:])
    assert (list(search.matches()), search.left_out) == ([], f"[Left out 1 file: nested too deeply ({name}).]")


def test_deep_code_is_no_trouble():
    assert len(matches("python", "g($X)", "v = " + "g(" * 3000 + "1" + ")" * 3000)) == 3000


calls = st.recursive(
    st.sampled_from(["a", "1", '"f(a)"']),
    lambda inner: st.tuples(st.sampled_from("fg"), st.lists(inner, max_size=3)),
    max_leaves=12,
)


@given(calls, st.sampled_from(sorted(BODIES)), st.sampled_from(["", " ", "\n      "]))
def test_matches_are_the_calls_that_were_written_whatever_the_layout(tree, language, gap):
    def written(node):
        return (
            node
            if isinstance(node, str)
            else f"{node[0]}({gap * bool(node[1])}{f',{gap}'.join(map(written, node[1]))})"
        )

    def count(node):
        return 0 if isinstance(node, str) else (node[0] == "f" and len(node[1]) == 1) + sum(map(count, node[1]))

    assert len(matches(language, "f($X)", body(language, f"h({written(tree)})"))) == count(tree)
