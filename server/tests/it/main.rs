mod agents;
mod cli;
mod faults;
mod http;
mod permissions;
mod replay;
mod site;
mod study;
