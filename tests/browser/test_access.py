"""Every screen, for a narrow phone and for a screen reader."""

from tests.browser.visitor import two_fields

_SERIOUS = """() => axe.run({resultTypes: ["violations"]}).then(({violations}) => violations
    .filter(({impact}) => impact === "serious" || impact === "critical")
    .map(({id, nodes}) => `${id}: ${nodes[0].html}`))"""


def test_no_screen_scrolls_sideways_or_has_a_serious_finding(on_phone, api, axe):
    rows, labels = two_fields()
    api.create("fields", [[*row, 0] for row in rows.tolist()], [label * 8 for label in labels])
    page = on_phone.page
    page.goto("/")
    page.evaluate(axe)

    def check(screen):
        on_phone.settle()
        assert page.evaluate(_SERIOUS) == [], screen
        assert page.evaluate("document.documentElement.scrollWidth") == 340, screen

    check("signing in")
    on_phone.sign_in()
    check("the datasets")
    on_phone.choose(("few.csv", "x,y,label\n0,1,A\n3,2,B\n"))
    check("the upload")
    on_phone.go(f"Signed in as {api.account}")
    check("the account")
    page.goto("./#/datasets/fields/classify?row=3&k=3&cell=14")
    on_phone.verdict.wait_for()
    for tab in ("Classify", "Accuracy", "Errors", "Review", "Reduce"):
        on_phone.tab(tab)
        check(tab)
    on_phone.button("Preview").click()
    check("a preview")
    for name in ("Rows", "History", "Manage"):
        on_phone.go(name)
        check(name)
