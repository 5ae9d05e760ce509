//! Parts that several pages use.

pub mod charts;
pub mod fields;
pub mod figures;
pub mod grants;
pub mod help;
pub mod highlight;
pub mod links;
pub mod markdown;
pub mod replay;
pub mod table;
pub mod widgets;
