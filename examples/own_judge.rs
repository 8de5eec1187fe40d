//! Plugs in a judge of its own, and has the demo shop's cart judged: `cargo run --example own_judge`.

use uiproof::judging::{Answer, Certainty, Judge, JudgeError, JudgeOptions, Opinion, Question, Subject, Verdict};
use uiproof::{Demo, Engine};

const FLOW: &str = r#"
intent: A shopper looks at the cart
stages:
  - name: cart
    steps:
      - {action: open, url: /cart}
      - {action: read_back, http: /api/cart, expect: [{path: "$.lines[*]", count: 2}]}
    rubric: The page has content on it
"#;

/// Passes a screen with some ink on it. Yours would call a model here.
struct Ink;

impl Judge for Ink {
    fn name(&self) -> String {
        "ink 1".into()
    }

    async fn answer(&self, question: &Question) -> Result<Answer, JudgeError> {
        let png = std::fs::read(&question.screenshots[0])?;
        let mut reader = png::Decoder::new(std::io::Cursor::new(png)).read_info()?;
        let mut samples = vec![0; reader.output_buffer_size().ok_or("the picture is too large")?];
        reader.next_frame(&mut samples)?;
        let dark = samples.iter().filter(|sample| **sample < 128).count();
        // uiproof also asks about a blank frame, and trusts no PASS from a judge that passes that.
        let verdict = if dark > 1000 { Opinion::Pass } else { Opinion::Fail };
        Ok(Answer::new(verdict, Certainty::High, format!("{dark} dark samples")))
    }
}

#[tokio::main]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let (shop, folder) = (Demo::start()?, tempfile::tempdir()?);
    let project = shop.project(&folder)?;
    std::fs::write(project.root().join("cart.yaml"), FLOW)?;

    let engine = Engine::new().with_judge(Ink);
    let result = engine.judge(&project, &Subject::flow("cart.yaml"), &JudgeOptions::default()).await?;
    println!("{}", std::fs::read_to_string(&result.document)?);
    if result.verdict != Verdict::Pass {
        return Err(result.to_string().into());
    }
    Ok(())
}
