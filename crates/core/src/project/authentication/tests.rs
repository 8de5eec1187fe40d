use proptest::prelude::*;

use super::*;
use crate::input::Source;

fn parse(authentication: &str) -> Option<Parsed<Authentication>> {
    let source = Source::new("project.json", &format!("{{\n\"authentication\": {authentication}\n}}"));
    Authentication::of(&ProjectFile::parse(&source).unwrap())
}

fn output(format: Format, token_path: Option<&str>) -> TokenOutput {
    TokenOutput { format, token_path: token_path.map(str::to_owned), refresh_path: None }
}

#[test]
fn headless_is_what_is_named_or_what_the_provider_has() {
    let headless = |text| parse(text).unwrap().value.unwrap().headless;
    assert_eq!(headless(r#"{"provider": "next-auth", "headless": true}"#), Some(Headless::NextAuth));
    let of_codes = r#"{"provider": "supabase", "method": "passwordless-otp", "headless": {"enabled": true}}"#;
    assert_eq!(headless(of_codes), Some(Headless::SupabaseAdmin));
    assert_eq!(headless(r#"{"headless": {"enabled": false, "method": "cli"}}"#), None);
    assert!(parse("false").is_none() && parse(r#"{"method": "none"}"#).is_none());
}

#[test]
fn mistakes_are_pointed_at() {
    let cases = [
        r#""nextauth""#,
        r#"{"headless": {"method": "supabase-admn", "sessionStorage": "disk"}}"#,
        r#"{"headless": {"enabled": "yes", "method": "cli"}}"#,
        r#"{"routes": {"login": ["/in"]}, "verification": {"table": "users"}}"#,
        r#"{"testUser": {"mode": "dynamic"}}"#,
    ];
    let problems = cases.iter().flat_map(|case| parse(case).unwrap().problems).map(|problem| problem.to_string());
    insta::assert_snapshot!(problems.collect::<Vec<_>>().join("\n"));
}

#[test]
fn tokens_are_found_after_a_banner() {
    let read = |format, path, text: &str| output(format, path).read(&format!("> app@1 token\n{{oops\n{text}\n"));
    let nested = "{\n\"data\": {\"token\": \"a\"}, \"refreshToken\": \"r\"}\nDone";
    assert_eq!(read(Format::Json, Some("data.token"), nested), Ok(("a".into(), Some("r".into()))));
    assert_eq!(read(Format::Text, None, "a.b"), Ok(("a.b".into(), None)));
    assert_eq!(read(Format::Env, None, "export ACCESS_TOKEN='a=='"), Ok(("a==".into(), None)));
    for format in [Format::Json, Format::Text, Format::Env] {
        assert!(!read(format, None, r#"{"other": "s3cret"}"#).unwrap_err().to_string().contains("s3cret"));
    }
}

#[test]
fn a_dotenv_file_has_comments_and_quotes() {
    let entries = dotenv("# A=1\nB = two # note\nC=\"a # b\" # \"note\"\nD=x#y\nnot a line\n");
    let values: Vec<_> = entries.iter().map(|(name, value)| format!("{name}:{value}")).collect();
    assert_eq!(values, ["B:two", "C:a # b", "D:x#y"]);
}

proptest! {
    #![proptest_config(crate::seeded())]
    #[test]
    fn a_token_survives_each_format(token in "[a-zA-Z0-9é._=/+-]{1,40}", banner in "[> aé{}\"\n]{0,20}") {
        let printed = [
            (Format::Json, json!({"accessToken": token}).to_string()),
            (Format::Text, token.clone()),
            (Format::Env, format!("TOKEN=\"{token}\"")),
        ];
        for (format, text) in printed {
            prop_assert_eq!(output(format, None).read(&format!("{banner}\n{text}")), Ok((token.clone(), None)));
        }
    }
}
