//! A device makes a key and its request. A CA verifies the request, and takes the key from it.

use kem_pop::pkcs10::{Name, Request, Template};
use kem_pop::rand_core::UnwrapErr;
use kem_pop::{Error, Kem, Parameters, Preset};

fn main() -> Result<(), Error> {
    // The device stores `key.to_pkcs8_pem()`, and sends `file`.
    let parameters = Parameters::new(Kem::MlKem768, Preset::Default)?;
    let template = Template::new("CN=sensor 17")?.name(Name::dns("s17.example.com")?);
    let (key, request) = template.generate(parameters, &mut UnwrapErr(getrandom::SysRng))?;
    let file = request.to_pem();

    // The CA can read the subject and the key only once the proof has passed.
    let proven = Request::from_file_contents(file.as_bytes())?.verify(Preset::CHEAP)?;
    assert_eq!(proven.key().to_spki_pem(), key.public_key().to_spki_pem());
    println!(
        "this {} key was made for {} and {}",
        proven.key().kem(),
        proven.subject(),
        proven.names()[0]
    );
    Ok(())
}
