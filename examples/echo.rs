//! A client and a server that know each other's keys echo a line, over TCP on loopback.

use std::io::{self, BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};

use kemtls_ss::blocking::Stream;
use kemtls_ss::rand_core::UnwrapErr;
use kemtls_ss::{
    AllowList, ClientAuth, ClientConfig, Identity, Kem, KeyRing, KnownServer, PrivateKey,
    RotatingRing, Schedule, ServerConfig,
};

fn main() -> io::Result<()> {
    let rng = || UnwrapErr(getrandom::SysRng);
    let [server_key, client_key] =
        [(); 2].map(|()| PrivateKey::generate(Kem::MlKem768, &mut rng()));
    let mut known = KnownServer::pinned(server_key.public_key().clone());
    let clients = AllowList::from_iter([client_key.public_key()]);
    let keys = RotatingRing::generating(KeyRing::new(Kem::MlKem768), Schedule::default(), rng())?;
    let server =
        ServerConfig::new(Identity::new(server_key), ClientAuth::required(clients)).ring(keys);

    let listener = TcpListener::bind("127.0.0.1:0")?;
    let address = listener.local_addr()?;
    std::thread::spawn(move || -> io::Result<()> {
        let mut stream = Stream::accept(&server, listener.accept()?.0, &mut rng())?;
        let mut line = String::new();
        BufReader::new(&mut stream).read_line(&mut line)?;
        stream.write_all(line.as_bytes())?;
        stream.close()
    });

    let client = ClientConfig::new().identity(Identity::new(client_key));
    let mut stream =
        Stream::connect(&client, &mut known, || TcpStream::connect(address), &mut rng())?;
    stream.write_all(b"hello\n")?;
    print!("{}", io::read_to_string(stream)?);
    Ok(())
}
