//! `tacita demo pop`.

use std::time::Instant;

use anyhow::{Context, Result, bail};
use kem_pop::pkcs10::{Name, Request, Template};
use kem_pop::{Kem, Parameters, Preset};
use serde_json::json;
use tacita_core::Prg;

use crate::output::Report;

pub(super) fn run(rng: &mut Prg) -> Result<Report> {
    let parameters = Parameters::new(Kem::MlKem768, Preset::Default)?;
    let template = Template::new("CN=sensor 17,O=Example")?.name(Name::dns("s17.example.com")?);
    let start = Instant::now();
    let (_key, request) = template.generate(parameters, rng)?;
    let prove_time = start.elapsed().as_millis();

    let (mut der, start) = (request.as_der().to_vec(), Instant::now());
    let proven = Request::from_der(&der)?.verify(Preset::CHEAP)?;
    let (verify_time, len) = (start.elapsed().as_millis(), der.len());

    let at = der.windows(9).position(|text| text == b"sensor 17").context("there is no subject")?;
    der[at..at + 9].copy_from_slice(b"the thief");
    let Err(refusal) = Request::from_der(&der)?.verify(Preset::CHEAP) else {
        bail!("a stolen key was accepted: please report this");
    };

    let lines = vec![
        format!("A certificate request for an {} key, which cannot sign", parameters.kem()),
        String::new(),
        "A device generates its key together with a proof".into(),
        format!(
            "  CA learns      the key was made for {} and {}",
            proven.subject(),
            proven.names()[0]
        ),
        "                 nothing about the private key".into(),
        format!("  cost           {len} bytes, {prove_time} ms to make, {verify_time} ms to check"),
        String::new(),
        "A thief puts another subject on the same key and proof".into(),
        format!("  CA learns      {refusal}"),
    ];
    let json = json!({
        "subject": proven.subject(),
        "bytes": len,
        "prove_milliseconds": prove_time,
        "verify_milliseconds": verify_time,
        "thief": refusal.to_string(),
    });
    Ok(Report::new(true, lines, json))
}
