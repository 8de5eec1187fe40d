//! The flags that choose a browser.

use uiproof::{BrowserChoice, BrowserKind, Diagnostic, Error};

#[derive(clap::Args)]
#[group(skip)]
pub struct Args {
    /// chromium, firefox or webkit [default: chromium]
    #[arg(long, value_name = "NAME")]
    browser: Option<BrowserKind>,
    /// Use a Playwright server (ws://HOST:PORT/), or attach over CDP (http://HOST:PORT) [env: UIPROOF_CONNECT]
    #[arg(long, value_name = "URL")]
    connect: Option<String>,
}

impl Args {
    pub fn choice(&self) -> Result<BrowserChoice, Error> {
        let of_env = || std::env::var("UIPROOF_CONNECT").ok().filter(|address| !address.is_empty());
        // Parsed here, because clap would repeat an address that may hold a key.
        let refuse = |help| Diagnostic::error("--connect is not the address of a browser").help(help);
        let mut choice = BrowserChoice::default();
        choice.kind = self.browser;
        choice.connect = self.connect.clone().or_else(of_env).map(|url| url.parse()).transpose().map_err(refuse)?;
        Ok(choice)
    }
}
