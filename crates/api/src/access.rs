//! Members, invitations, tokens and saved views as they are listed. None holds a secret.

use casebook_model::{
    Time,
    access::Role,
    ids::{InviteId, TokenId, UserId, ViewId},
};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::inbox::mail::MailRow;

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct NamedGrant {
    pub role: Role,
    /// Null means every repo.
    pub repo: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Member {
    pub id: UserId,
    pub name: String,
    pub grants: Vec<NamedGrant>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Invite {
    pub id: InviteId,
    #[serde(flatten)]
    pub grant: NamedGrant,
    pub created_by: String,
    #[schema(value_type = String, format = DateTime)]
    pub expires_at: Time,
    /// To whom it was mailed, and how that went. Null if it was not mailed.
    #[serde(default)]
    pub mail: Option<MailRow>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Token {
    pub id: TokenId,
    pub name: String,
    #[serde(flatten)]
    pub grant: NamedGrant,
    pub created_by: String,
    #[schema(value_type = String, format = DateTime)]
    pub created_at: Time,
    /// Accurate to an hour.
    #[schema(value_type = Option<String>, format = DateTime)]
    pub last_used_at: Option<Time>,
    pub revoked: bool,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct SavedView {
    pub id: ViewId,
    pub name: String,
    pub query: String,
    /// It lists every finding, and not one for each group.
    pub each: bool,
}
