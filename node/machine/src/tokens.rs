//! Issuing, rotating, revoking and describing tokens.

use blackboard_proto::{
    Answer, Code, IdentifyResponse, IssueTokenRequest, IssueTokenResponse, ListTokensRequest,
    ListTokensResponse, Member, RevokeTokenRequest, RevokeTokenResponse, Role, RotateTokenRequest,
    RotateTokenResponse, TokenState, TokenSummary,
};

use crate::{
    ApplicationId, Caller, CredentialId, Fault, TenantId, View, Wake,
    access::{Administrator, Reach},
    audit::Act,
    deadlines,
    failure::{Failure, missing, refusal},
    keys,
    records::{Credential, Due, Settings, Tenant},
    transaction::Transaction,
    view::Records,
};

pub fn issue(
    state: &mut Transaction<impl View>,
    admin: Administrator,
    request: &IssueTokenRequest,
) -> Result<Act, Failure> {
    let IssueTokenRequest { tenant, application, name, role, lifetime_ms, .. } = request.clone();
    let mut credential = Credential { role, name, lifetime_ms, ..Credential::default() };
    match request.role() {
        Role::Operator => credential.tenant = admin.tenant_or_cluster(state, "", true)?.0,
        Role::Administrator => credential.tenant = admin.tenant(state, &tenant)?.number,
        role @ (Role::Host | Role::Agent) => {
            let application = admin.application(state, &tenant, &application)?;
            (credential.tenant, credential.application) =
                (application.tenant.number, application.id.0);
            if role == Role::Agent {
                let access = application.access_of(state, &credential.name)?;
                let absent = || missing("agent or person", &credential.name);
                credential.member_since = access.ok_or_else(absent)?.since;
            }
        }
    }
    let id = register(state, &request.token_sha256, &mut credential)?;
    act(state, id, &credential, IssueTokenResponse { expires_at_ms: credential.expires_at_ms })
}

pub fn rotate(
    state: &mut Transaction<impl View>,
    admin: Administrator,
    request: &RotateTokenRequest,
) -> Result<Act, Failure> {
    let (old_id, mut old) = find(state, admin, &request.token_id)?;
    if !matches!(old.reach(state)?, Some(Ok(_))) {
        return Err(refusal(Code::Conflict, "the token has ended; issue a new one instead"));
    }
    let mut new = old.clone();
    let new_id = register(state, &request.token_sha256, &mut new)?;
    cancel_expiry(state, old_id, &old);
    let end_ms = state.now_ms.saturating_add(request.grace_ms);
    old.expires_at_ms = Some(old.expires_at_ms.map_or(end_ms, |sooner| sooner.min(end_ms)));
    add(state, old_id, &old);
    let act = act(state, old_id, &old, RotateTokenResponse { expires_at_ms: new.expires_at_ms })?;
    Ok(act.saying(format!("{} {:?}, replaced by {new_id}", old.role(), old.name)))
}

pub fn revoke(
    state: &mut Transaction<impl View>,
    admin: Administrator,
    request: &RevokeTokenRequest,
) -> Result<Act, Failure> {
    let (id, mut credential) = find(state, admin, &request.token_id)?;
    let was_revoked = std::mem::replace(&mut credential.revoked, true);
    state.put(keys::credential(id), &credential);
    end_streams(state, &credential);
    Ok(act(state, id, &credential, RevokeTokenResponse {})?.essential(!was_revoked))
}

pub fn expire(state: &mut Transaction<impl View>, id: CredentialId) -> Result<(), Fault> {
    let credential = state.required(&keys::credential(id))?;
    end_streams(state, &credential);
    Ok(())
}

fn end_streams(state: &mut Transaction<impl View>, credential: &Credential) {
    state.wakes.push(Wake::Tenant(TenantId(credential.tenant)));
    if credential.application != 0 {
        state.wakes.push(Wake::Application(ApplicationId(credential.application)));
    }
}

/// Starts the credential's lifetime, and stores it under the token with this hash.
fn register(
    state: &mut Transaction<impl View>,
    sha256: &[u8],
    credential: &mut Credential,
) -> Result<CredentialId, Failure> {
    let id = CredentialId::from_hash(sha256);
    if state.has(&keys::credential(id))? {
        return Err(refusal(Code::Conflict, "the token is in use; make a new one at random"));
    }
    credential.issued_at_ms = state.now_ms;
    credential.expires_at_ms = state.end_of(credential.lifetime_ms);
    add(state, id, credential);
    Ok(id)
}

pub fn add(state: &mut Transaction<impl View>, id: CredentialId, credential: &Credential) {
    state.put(keys::credential(id), credential);
    credential.owners().for_each(|owner| state.put(keys::token_of(owner, id), &()));
    if let Some(end_ms) = credential.expires_at_ms {
        deadlines::schedule(state, end_ms, credential.application, Due::Token(id.0.into()));
    }
}

/// Forgets a token whose tenant or application was erased.
pub fn remove(state: &mut Transaction<impl View>, id: CredentialId, credential: &Credential) {
    state.delete(keys::credential(id));
    credential.owners().for_each(|owner| state.delete(keys::token_of(owner, id)));
    cancel_expiry(state, id, credential);
}

fn cancel_expiry(state: &mut Transaction<impl View>, id: CredentialId, credential: &Credential) {
    if let Some(end_ms) = credential.expires_at_ms {
        deadlines::cancel(state, end_ms, credential.application, &Due::Token(id.0.into()));
    }
}

/// To an administrator, another tenant's token is like one that does not exist.
fn find(
    view: &impl View,
    admin: Administrator,
    token_id: &str,
) -> Result<(CredentialId, Credential), Failure> {
    let id = CredentialId::from_hex(token_id);
    let own = |it: &Credential| admin.tenant.is_none_or(|tenant| tenant.number == it.tenant);
    match view.record(&keys::credential(id))?.filter(own) {
        Some(credential) if credential.reach(view)?.is_some() => Ok((id, credential)),
        _ => Err(refusal(Code::NotFound, "no token has this ID; list the tokens to find it")),
    }
}

fn act(
    view: &impl View,
    id: CredentialId,
    credential: &Credential,
    answer: impl Into<Answer>,
) -> Result<Act, Failure> {
    let TokenSummary { application, name, .. } = summary(view, id, credential, TokenState::Active)?;
    let act = Act::new(TenantId(credential.tenant), answer).of(&application).on(id.to_string());
    Ok(act.saying(format!("{} {name:?}", credential.role())))
}

pub fn list(
    view: &impl View,
    admin: Administrator,
    request: &ListTokensRequest,
) -> Result<ListTokensResponse, Failure> {
    let owner = match &*request.application {
        name if name.is_empty() || request.cluster => {
            admin.tenant_or_cluster(view, &request.tenant, request.cluster)?.0
        }
        name => admin.application(view, &request.tenant, name)?.id.0,
    };
    let unseen = match &*request.after_token_id {
        "" => keys::tokens_of(owner),
        id => {
            keys::after(&keys::token_of(owner, CredentialId::from_hex(id)), keys::tokens_of(owner))
        }
    };
    let page = view.page(unseen)?;
    let ids: Vec<_> = page.pairs.iter().map(|(key, _)| keys::listed_token(key)).collect();
    let mut tokens = Vec::new();
    for &id in &ids {
        let credential: Credential = view.required(&keys::credential(id))?;
        if let Some(reach) = credential.reach(view)? {
            tokens.push(summary(view, id, &credential, reach.err().unwrap_or(TokenState::Active))?);
        }
    }
    let next_after_token_id = ids.last().filter(|_| page.more).map(ToString::to_string);
    Ok(ListTokensResponse { tokens, next_after_token_id })
}

pub fn identify(view: &impl View, caller: &Caller) -> Result<IdentifyResponse, Fault> {
    let name = &caller.credential.name;
    let member = match &caller.reach {
        Reach::Agent(application, grants) => {
            let open =
                || Member { name: name.clone(), grants: Some(grants.clone()), ..Member::default() };
            Some(view.record(&keys::member(application.id, name))?.unwrap_or_else(open).into())
        }
        _ => None,
    };
    Ok(IdentifyResponse {
        token: Some(summary(view, caller.id(), &caller.credential, TokenState::Active)?.into()),
        deployment: caller.reach.application().map_or(0, |it| it.settings.deployment),
        member,
    })
}

fn summary(
    view: &impl View,
    id: CredentialId,
    credential: &Credential,
    state: TokenState,
) -> Result<TokenSummary, Fault> {
    let tenant = view.record::<Tenant>(&keys::tenant(TenantId(credential.tenant)))?;
    let application =
        view.record::<Settings>(&keys::settings(ApplicationId(credential.application)))?;
    Ok(TokenSummary {
        token_id: id.to_string(),
        role: credential.role,
        name: credential.name.clone(),
        tenant: tenant.map(|it| it.name).unwrap_or_default(),
        application: application.map(|it| it.name).unwrap_or_default(),
        issued_at_ms: credential.issued_at_ms,
        expires_at_ms: credential.expires_at_ms,
        state: state.into(),
    })
}

impl Credential {
    /// The numbers under which it is listed: its tenant's, and its application's if it has one.
    fn owners(&self) -> impl Iterator<Item = u64> + use<> {
        [self.tenant].into_iter().chain(Some(self.application).filter(|&number| number != 0))
    }
}
