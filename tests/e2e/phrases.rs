//! A text counts in whole words and numbers, and not where it is negated. So does the name of a target.

use crate::support::{Twins, form};

const FAILED: &str = "check-failed";

#[test]
fn a_text_counts_only_in_whole_words_and_not_negated() {
    let project = Twins::of(&["assert_text, expected: Paid, timeout: 300ms"])
        .passes("badge", "<p><span>status</span><span style='margin-left:8px'>paid</span>")
        .passes("next-cell", "<table><tr><td>No<td>Paid</table>")
        .passes("next-control", "<button>Not now</button> <button>Paid</button>")
        .passes("second", "<p>Unpaid: 1, paid: 2")
        .breaks(FAILED, "prefix", "<p>Unpaid")
        .breaks(FAILED, "highlighted", "<p>Un<mark>paid</mark>")
        .breaks(FAILED, "negated", "<p>It has <b>not</b> been <i>paid</i>")
        .run();
    let actual = project.result("negated")["finding"]["actual"].clone();
    assert_eq!(
        actual,
        "the page has the text, but only as a part of \"It has not been paid\", which `partial: true` would accept"
    );
    let brief = |text: &str| form(&format!("out.innerHTML='{text}';setTimeout(()=>out.textContent='',300)"), "");
    Twins::of(&["click, target: Save", "wait, duration: 400ms", "assert_text, expected: 1 item, target: '#out'"])
        .passes("one", brief("1 item") + "<style>#out{height:20px}</style>")
        .breaks(FAILED, "eleven", brief("<b>1</b>1 items") + "<style>#out{height:20px}</style>")
        .run();
}

#[test]
fn partial_asks_for_a_substring() {
    let page = "<p id=a>Unpaid</p><button onclick=\"a.textContent='Closed'\">Don't save</button>";
    let steps = [
        "assert_text, expected: Paid, partial: true",
        "assert, selector: '#a', expect: 'text-contains:paid', partial: true",
        "click, target: Save, partial: true",
        "assert_text, expected: Closed",
    ];
    Twins::of(&steps).passes("partial", page).run();
    Twins::of(&["assert, selector: '#a', expect: 'text-contains:paid'"])
        .passes("apart", "<p id=a><span>status</span><span style='margin-left:8px'>paid</span>")
        .breaks(FAILED, "joined", page)
        .run();
}

#[test]
fn a_missing_target_never_falls_to_its_opposite() {
    Twins::of(&["click, target: Order"])
        .passes("longer", "<button>Place order</button><button>Cancel order</button>")
        .passes("card", "<a href=/><div>No picture</div><div>Order 7</div></a>")
        .breaks("target-missing", "cancel", "<button>Cancel this order</button>")
        .breaks("target-missing", "negated", "<button>Don’t order</button>")
        .breaks("action-failed", "off-screen", "<h1>Cart</h1><button style='position:fixed;left:120vw'>Order</button>")
        .run();
}
