//! Runs one flow through the library, against the demo shop: `cargo run --example run_flow`.

use uiproof::{Demo, Engine, Event, RunOptions, Selection, Status};

#[tokio::main]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    // For an app of your own, this is `uiproof::Project::open(".")`.
    let (shop, folder) = (Demo::start()?, tempfile::tempdir()?);
    let project = shop.project(&folder)?;

    let engine = Engine::new().with_reporter(|event: Event<'_>| {
        if let Event::StepFinished { step, .. } = event {
            println!("{:>4} ms  {}", step.duration_ms, step.title);
        }
    });
    let options = RunOptions::of(Selection::Filter(vec!["place-order".into()]));
    let result = engine.run(&project, &options).await?;

    let flow = &result.tests[0];
    println!("{} {}", flow.status, flow.name);
    if flow.status != Status::Pass {
        return Err(uiproof::report::summary(&result, "visual-tests/_results").into());
    }
    Ok(())
}
