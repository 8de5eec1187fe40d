//! Captures the demo shop before and after an order: `cargo run --example capture_page`.

use uiproof::{CaptureOptions, CaptureTarget, Classification, Demo, Engine, Project};

const STEPS: &str = "steps:
  - { action: fill, target: Your name, value: Ada }
  - { action: click, target: Place order }
  - { action: assert_text, expected: your order is placed }";

#[tokio::main]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let (shop, folder) = (Demo::start()?, tempfile::tempdir()?);
    std::fs::write(folder.path().join("order.yaml"), STEPS)?;
    let project = Project::open(&folder)?;

    let options = CaptureOptions::new(CaptureTarget::Url(format!("{}/order", shop.url())), "order.yaml");
    let result = Engine::new().capture(&project, &options).await?;
    print!("{}", uiproof::report::capture(&result));

    println!("rolled back: {}", project.roll_back_capture(&result.dir)?.join(", "));
    if result.classification != Classification::Pass {
        return Err(result.reason.into());
    }
    Ok(())
}
