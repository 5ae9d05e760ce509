mod cli;
mod http;
mod permissions;
mod site;
mod study;
