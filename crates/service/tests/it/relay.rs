//! A mail relay on loopback that can be made to misbehave. The browser tests use a real one.

use std::{
    collections::VecDeque,
    io::{BufRead, BufReader, Write},
    net::{TcpListener, TcpStream},
    sync::{Arc, Mutex},
};

use casebook_service::{Mailer, Service};

pub const HOME: &str = "http://casebook.invalid";

#[derive(Clone, Default)]
pub struct Relay {
    /// Each message that it was given, whatever it answered.
    heard: Arc<Mutex<Vec<String>>>,
    /// Each command that it was given.
    pub commands: Arc<Mutex<Vec<String>>>,
    /// Its answers to the next messages. With an empty one it hangs up.
    pub answers: Arc<Mutex<VecDeque<&'static str>>>,
}

impl Relay {
    /// Gives the same service, with mail turned on.
    pub fn serve(service: &Service) -> (Service, Self) {
        Self::serve_as(service, "smtp://127.0.0.1:PORT")
    }

    /// `PORT` in the URL stands for the relay's port on 127.0.0.1. The relay offers no TLS.
    pub fn serve_as(service: &Service, url: &str) -> (Service, Self) {
        let (listener, relay) = (TcpListener::bind("127.0.0.1:0").unwrap(), Self::default());
        let url = url.replace("PORT", &listener.local_addr().unwrap().port().to_string());
        let mailer = Mailer::new(&url, "Casebook <casebook@example.org>");
        let ours = relay.clone();
        std::thread::spawn(move || listener.incoming().flatten().for_each(|stream| ours.talk(&stream)));
        (service.clone().with_public_url(Some(HOME)).with_mailer(mailer.unwrap()), relay)
    }

    fn talk(&self, mut stream: &TcpStream) {
        let (mut lines, mut answer) = (BufReader::new(stream).lines().map_while(Result::ok), "220 ready");
        while !answer.is_empty() && write!(stream, "{answer}\r\n").is_ok() {
            answer = match answer {
                "354 go on" => {
                    let message = lines.by_ref().take_while(|line| line != ".").collect::<Vec<_>>().join("\n");
                    self.heard.lock().unwrap().push(message.replace("=\n", ""));
                    self.answers.lock().unwrap().pop_front().unwrap_or("250 taken")
                }
                _ => lines.next().map_or("", |command| self.answer_to(command)),
            };
        }
    }

    fn answer_to(&self, command: String) -> &'static str {
        let answer = match command.split(' ').next() {
            Some("EHLO") => "250-relay\r\n250 AUTH PLAIN",
            Some("AUTH") => "235 welcome",
            Some("DATA") => "354 go on",
            _ => "250 ok",
        };
        self.commands.lock().unwrap().push(command);
        answer
    }

    /// Does what is due, and gives the messages since the last time.
    pub async fn collect(&self, service: &Service) -> Vec<String> {
        service.do_due_jobs().await.unwrap();
        std::mem::take(&mut self.heard.lock().unwrap())
    }
}

/// The secret in a message's link to `/page/…`.
pub fn secret_in(message: &str, page: &str) -> String {
    message.split_once(&format!("{HOME}/{page}/")).unwrap_or_else(|| panic!("no {page} in {message}")).1[..64].into()
}
