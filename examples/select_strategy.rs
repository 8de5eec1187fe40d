//! Chooses how to verify a change to a monorepo, without a browser: `cargo run --example select_strategy`.

use uiproof::gate::Changes;
use uiproof::{Engine, Project};

const PROJECT: &str = r#"{"commands": {"build": "npm run build"}, "apps": {
    "web": {"path": "apps/web", "type": "frontend", "port": 3000},
    "desktop": {"path": "apps/desktop", "type": "desktop", "webContent": "bundled"},
    "api": {"path": "apps/api", "type": "backend"}
}}"#;

#[tokio::main]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let folder = tempfile::tempdir()?;
    std::fs::write(folder.path().join("project.json"), PROJECT)?;

    // In a project of your own, `Changes::WorkingTree` asks git.
    let files = ["apps/web/src/Cart.tsx", "apps/desktop/src/Menu.tsx", "apps/api/main.go"];
    let changes = Changes::Files(files.map(String::from).into());
    let plan = Engine::new().plan(&Project::open(&folder)?, &changes).await?;

    for choice in &plan.strategies {
        println!("{:?}: {}, because {}", choice.files, choice.strategy.name(), choice.reason);
    }
    Ok(())
}
