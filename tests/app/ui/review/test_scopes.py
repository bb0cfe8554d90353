import pytest

from app.ui.review.scopes import scopes_at


@pytest.mark.parametrize(
    ("path", "text", "name"),
    [
        ("a.py", "class A:\n    async def b(\n        self,\n    ):\n        call(\n            HERE", "A.b"),
        ("a.py", "\ufeffdef a():\r\n    try:\r\n# note\r\n\r\n        HERE", "a"),
        ("a.py", "def a():\n    pass\n\nif x:\n    HERE", ""),
        ("a.go", "func (f *FlagSet) Set(name string) error {\n\tif x {\n\t\tHERE", "FlagSet.Set"),
        ("a.rs", "impl<T> Stack<T> {\n    pub(crate) async fn push(&mut self) {\n        HERE", "Stack.push"),
        ("a.c", "static int *parse(char *text)\n{\n    while (x) {\nagain:\n        HERE", "parse"),
        ("a.java", "public class A {\n  private List<String> names(int n) throws X {\n    HERE", "A.names"),
        ("a.ts", "export class A {\n  async load(id: string): Promise<void> {\n    run(() => {\n      HERE", "A.load"),
        ("a.ts", "export const load = async (id) => {\n  HERE", "load"),
        ("a.js", "describe('cart', () => {\n  it('adds', () => {\n    HERE", "cart.adds"),
        ("a.rb", "module M\n  def empty?\n    HERE", "M.empty?"),
        ("a.md", "# One\n## Two\n```sh\n# no heading\n```\nHERE", "Two"),
    ],
)
def test_the_function_around_a_line(path, text, name):
    lines = text.splitlines(keepends=True)
    assert scopes_at(path, lines, {len(lines) - 1}) == {len(lines) - 1: name}
