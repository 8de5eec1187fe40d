//! Visible means that a person could see it after scrolling.

use crate::support::{Server, Twins, form};

const PAID: &str = "assert_text, expected: Payment received";
const CURTAIN: &str = "content:'';position:fixed;inset:0;background:#eee;pointer-events:none";

fn styled(style: &str) -> String {
    format!("<h1>Bill</h1><div style=\"{style}\"><p id=it style=margin:0>Payment received</p></div>")
}

#[test]
fn text_that_a_person_cannot_see_is_not_visible() {
    let cover = |style: &str| format!("{}<div style='position:fixed;inset:0;{style}'>Other</div>", styled(""));
    let styles = [
        ("none", "display:none"),
        ("invisible", "visibility:hidden"),
        ("transparent", "opacity:0"),
        ("filtered", "filter:opacity(0)"),
        ("collapsed", "height:0;overflow:hidden"),
        ("cut-off", "height:20px;padding-top:0;overflow:hidden;text-indent:110%;white-space:nowrap"),
        ("for-readers", "position:absolute;width:1px;height:1px;overflow:hidden;clip:rect(0,0,0,0)"),
        ("clip-path", "clip-path:polygon(0 0,0 0,0 0)"),
        ("off-left", "position:absolute;left:-9999px"),
        ("fixed-below", "position:fixed;top:110vh"),
        ("shrunk", "transform:scale(0)"),
        ("blurred", "filter:blur(8px)"),
        ("turned-away", "backface-visibility:hidden;transform:rotateY(180deg)"),
        ("no-font", "font-size:0"),
        ("white", "color:#fff"),
        ("dark-on-dark", "color:#222;background:oklch(0.25 0 0)"),
        ("no-ink", "color:transparent"),
        ("no-gradient", "color:transparent;background-clip:text"),
    ];
    let twins = styles
        .iter()
        .fold(Twins::of(&[PAID]), |twins, (name, style)| twins.breaks("check-failed", name, styled(style)));
    twins
        .breaks("check-failed", "covered", cover("background:#eee"))
        .breaks("check-failed", "covered-without-clicks", cover("background:#eee;pointer-events:none"))
        .breaks(
            "check-failed",
            "arrives-covered-without-clicks",
            cover("background:#eee;pointer-events:none").replace("Payment received", "")
                + "<script>setTimeout(() => it.textContent = 'Payment received', 100)</script>",
        )
        .breaks("check-failed", "covered-importantly", cover("background:#eee;pointer-events:none!important"))
        .breaks(
            "check-failed",
            "covered-by-an-important-class",
            cover("background:#eee") + "<style>[style*=eee]{pointer-events:none!important}</style>",
        )
        .breaks(
            "check-failed",
            "covered-on-a-locked-page",
            cover("background:#eee;pointer-events:none") + "<style>body{pointer-events:none}</style>",
        )
        .breaks(
            "check-failed",
            "covered-by-the-bodys-pseudo",
            styled("") + &format!("<style>body::after{{{CURTAIN}}}</style>"),
        )
        .breaks(
            "check-failed",
            "arrives-under-a-neighbours-pseudo",
            styled("").replace("Payment received", "")
                + &format!("<aside>Offer</aside><style>aside::after{{{CURTAIN}}}</style>")
                + "<script>setTimeout(() => it.textContent = 'Payment received', 100)</script>",
        )
        .breaks(
            "check-failed",
            "arrives-under-a-neighbours-pseudo-on-a-large-page",
            styled("").replace("Payment received", "")
                + &format!("<aside>Offer</aside><style>aside::after{{{CURTAIN}}}</style>{}", "<p>Row".repeat(2500))
                + "<script>setTimeout(() => it.textContent = 'Payment received', 100)</script>",
        )
        .breaks(
            "check-failed",
            "covered-by-pseudo",
            styled("position:relative")
                + "<style>div::after{content:'';position:absolute;inset:0;background:#000}</style>",
        )
        .breaks("check-failed", "open-but-clipped", "<style>::details-content{height:0;overflow:clip}</style><details open><summary>More</summary>Payment received</details><p style=height:99px>")
        .breaks("check-failed", "folded", "<h1>Bill</h1><details><summary>More</summary>Payment received</details>")
        .breaks(
            "check-failed",
            "in-script",
            "<h1>Bill</h1><script>'Payment received'</script><img alt='' title='Payment received'>",
        )
        .breaks(
            "check-failed",
            "hidden-frame",
            "<h1>Bill</h1><iframe style=opacity:0 srcdoc='Payment received'></iframe>",
        )
        .breaks("check-failed", "half-hidden", "<h1>Bill</h1><p>Payment <span style=color:#fff>received</span>")
        .run();
}

#[test]
fn text_that_a_person_can_see_is_visible() {
    let far = "<div style=height:3000px></div>";
    let reveal = "<script>new IntersectionObserver(e=>{if(e[0].isIntersecting)it.parentNode.style.opacity=1}).observe(it)</script>";
    Twins::of(&[PAID])
        .passes("far-down", format!("{far}{}", styled("")))
        .passes("under-sticky-bar", format!("<div style='position:fixed;inset:0 0 auto;height:40px;background:#333'></div>{far}{}{far}", styled("")))
        .passes("in-scroller", format!("<h1>Top</h1><div style='height:200px;overflow:auto'>{far}{}</div>", styled("")))
        .passes("app-shell", format!("<style>html,body{{height:100%;overflow:hidden}}</style><div style='height:100%;overflow:auto'>Top{far}{}</div>", styled("")))
        .passes("escapes-clip", "<h1>Bill</h1><div style='height:0;overflow:hidden'><p style=position:absolute>Payment received</div>")
        .passes("behind-dim-dialog", styled("") + "<dialog id=d>Hi</dialog><script>d.showModal()</script>")
        .passes("under-clear-layer", styled("") + "<div style='position:fixed;inset:0'></div>")
        .passes("white-on-gradient", styled("color:#fff;background:linear-gradient(#036,#063)"))
        .passes("white-on-sibling", "<div style='position:absolute;inset:0;background:#123'></div><p style='position:relative;color:#fff'>Payment received")
        .passes("gradient-text", styled("color:transparent;background:linear-gradient(red,blue);background-clip:text"))
        .passes("open-details", "<style>::details-content{overflow:clip}</style><details open><summary>More</summary><p>Payment received</details>")
        .passes("dark-scheme", styled("") + "<style>:root{color-scheme:dark}</style>")
        .passes("pale", styled("color:#ccc"))
        .passes("no-clicks", styled("pointer-events:none"))
        .passes("split", "<p><b>Pay</b>ment&nbsp;<span hidden>not</span>\n <i style=display:contents>RECEIVED</i>")
        .passes("flex-words", "<p style=display:flex;gap:4px><span>Payment</span><span>received</span>")
        .passes("second-of-two", styled("opacity:0") + &styled(""))
        .passes("generated", "<style>p::after{content:'Payment received'}</style><p></p>")
        .passes("in-frame", "<iframe srcdoc='Payment received'></iframe>")
        .passes("in-foreign-frame", "<iframe src='@other/api/x?type=text/html&body=Payment+received'></iframe>")
        .passes("in-sandbox", "<iframe sandbox srcdoc='Payment received'></iframe>")
        .passes("slotted", "<div><template shadowrootmode=open><b>Payment <slot></slot></b></template>received</div>")
        .passes("in-svg", "<svg><text y=20>Payment received</text></svg>")
        .passes("read-only-field", "<textarea readonly>Payment received</textarea>")
        .passes("revealed-by-scroll", format!("<h1>Top</h1>{far}{}{reveal}", styled("opacity:0")))
        .run();
}

#[test]
fn text_that_showed_briefly_since_the_last_action_counts() {
    let toast = |style: &str| {
        format!("out.style='{style}';out.textContent='Order saved';setTimeout(()=>out.textContent='',400)")
    };
    Twins::of(&["click, target: Save", "wait, duration: 1s", "assert_text, expected: Order saved"])
        .passes("toast", form(&toast(""), ""))
        .passes("toast-then-redirect", form("out.textContent='Order saved';setTimeout(()=>location='/',400)", ""))
        .passes("native-alert", form("alert('Order saved')", ""))
        .breaks("check-failed", "unseen-toast", form(&toast("opacity:0"), ""))
        .breaks(
            "check-failed",
            "before-the-action",
            form("", &format!("<script>setTimeout(()=>{{{}}})</script>", toast(""))),
        )
        .run();
}

#[test]
fn typed_text_proves_nothing_while_it_only_sits_in_its_field() {
    let server = Server::start().page("/again", "<h1>Try again</h1><input value='Buy milk'>");
    let field = "<label>Title <input id=t></label>";
    Twins::of(&["fill, target: Title, value: Buy milk", "click, target: Save", "assert_text, expected: Buy milk"])
        .passes("listed", form("out.textContent=t.value", field))
        .breaks("check-failed", "dead-button", form("", field))
        .breaks("check-failed", "form-comes-back", form("location='/again'", field))
        .breaks(
            "check-failed",
            "editor",
            form("", "<div contenteditable aria-label=Title style=min-height:20px></div>"),
        )
        .run_on(&server);
}

#[test]
fn absence_needs_a_settled_page_that_can_be_searched() {
    let late = |how: &str, row: &str| {
        format!(
            "<h1>Invoices</h1><ul id=rows></ul><script>const show=()=>rows.innerHTML='<li>Mine{row}';{how}</script>"
        )
    };
    let foreign = "<li class=foreign>Not mine";
    let rows: String =
        (0..12).map(|n| format!("<div style='position:absolute;top:{}px'>Row {n}</div>", n * 20)).collect();
    Twins::of(&["assert, selector: .foreign, expect: absent"])
        .passes("after-request", late("fetch('/api/rows?delay=400').then(show)", ""))
        .passes("hidden-match", late("show()", "<li class=foreign hidden>x"))
        .passes("long-poll", late("show();fetch('/hang')", ""))
        .passes("long-plain-list", format!("<div style='height:200px;overflow:auto'>{}</div>", "<p>Row".repeat(200)))
        .breaks("check-failed", "late-request", late("fetch('/api/rows?delay=2500').then(show)", foreign))
        .breaks("check-failed", "late-timer", late("setTimeout(show,1200)", foreign))
        .breaks("check-failed", "late-chain", late("const x=new XMLHttpRequest;x.open('GET','/api/a?delay=300');x.onload=()=>setTimeout(()=>fetch('/api/b?delay=300').then(r=>r.json()).then(show),300);x.send()", foreign))
        .breaks("check-failed", "late-script", late("import('/api/m?delay=600&type=text/javascript').then(show)", foreign))
        .breaks("check-failed", "in-frame", "<h1>Invoices</h1><iframe srcdoc='<p class=foreign>x'></iframe>")
        .breaks("check-failed", "only-covered", late("show()", foreign) + "<div style='position:fixed;inset:0;background:#eee'>Other</div>")
        .breaks("check-failed", "blank", "<div id=app></div>")
        .breaks("uncertain", "virtual-list", format!("<div style='height:200px;overflow:auto'><div style='position:relative;height:20000px'>{rows}</div></div>"))
        .breaks("uncertain", "frame-never-loads", "<h1>Invoices</h1><iframe src=@other/hang></iframe>")
        .run();
}

#[test]
fn a_state_check_needs_a_match_and_a_valid_selector() {
    let other = "<h1>Terms</h1><input type=checkbox id=other>";
    Twins::of(&["assert, selector: '#agree', expect: unchecked"])
        .passes("there", "<h1>Terms</h1><input type=checkbox id=agree>")
        .breaks("check-failed", "mistyped", other)
        .run();
    Twins::of(&["assert, selector: 'input[name=', expect: absent"])
        .breaks("invalid-flow", "broken-selector", other)
        .run();
}

#[test]
fn text_that_a_mask_hides_is_not_visible() {
    let masked =
        |mask: &str| format!("<h1>Trip</h1><div style='{mask}'><p style='height:60px'>Today</p><p>Gate 12</p></div>");
    Twins::of(&["assert_text, expected: Gate 12"])
        .passes("faded", masked("mask-image:linear-gradient(to right,#000 80%,transparent)"))
        .passes("upper-half", masked("mask-image:linear-gradient(transparent 50%,#000 50%)"))
        .breaks("check-failed", "all", masked("-webkit-mask-image:radial-gradient(transparent,transparent)"))
        .breaks(
            "check-failed",
            "lower-half",
            masked("mask-image:linear-gradient(#000 calc(50% - 9px),transparent 50%)"),
        )
        .run();
}
