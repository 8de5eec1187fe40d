//! Probes claims about a page through the library, against the demo shop: `cargo run --example probe_page`.

use uiproof::{Demo, Engine, Expectation, ProbeCheck, ProbeOptions, ProbeSpec, ProbeStatus, Project};

#[tokio::main]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let (shop, folder) = (Demo::start()?, tempfile::tempdir()?);
    let project = Project::open(&folder)?.with_base_url(shop.url())?;

    let mut spec = ProbeSpec::default();
    spec.checks = vec![
        ProbeCheck::new("/order", "button:has-text('Place order')", Expectation::Enabled),
        ProbeCheck::new("/order", ".spinner", Expectation::Absent),
        ProbeCheck::new("/cart", "tbody tr", Expectation::Count(2)),
    ];
    let result = Engine::new().probe(&project, &spec, &ProbeOptions::default()).await?;

    print!("{}", uiproof::report::probe(&result));
    if result.status != ProbeStatus::Confirmed {
        return Err("the shop is not as claimed".into());
    }
    Ok(())
}
