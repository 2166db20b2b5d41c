//! Where the address and the tokens come from when the program names none.

use std::{
    collections::HashMap,
    env, fs,
    path::{Path, PathBuf},
};

use crate::{Client, Code, Error, Result, Token};

const URL: &str = "BLACKBOARD_URL";
const TOKEN: &str = "BLACKBOARD_TOKEN";
const ADMIN_TOKEN: &str = "BLACKBOARD_ADMIN_TOKEN";

/// A cluster's addresses, and the tokens at hand for it.
#[derive(Clone, Debug, Default)]
pub struct Profile {
    /// The nodes' URLs, separated by commas.
    pub urls: String,
    /// An agent's token.
    pub token: Option<Token>,
    /// An administrator's token.
    pub admin_token: Option<Token>,
}

impl Profile {
    /// The name of the file that a local node writes into its data folder.
    pub const FILE: &str = "profile.env";

    /// Reads `BLACKBOARD_URL`, `BLACKBOARD_TOKEN` and `BLACKBOARD_ADMIN_TOKEN`.
    ///
    /// Without a URL, whatever is missing comes from the node or local cluster that last started on
    /// its default folder. With one, nothing does, so that its tokens never go to another address.
    pub fn find() -> Result<Self> {
        let given = Self::from_variables(|name| env::var(name).ok())?;
        if !given.urls.is_empty() {
            return Ok(given);
        }
        let files = [Self::node_folder(), Self::local_folder()].into_iter().flatten();
        let newest = files
            .map(|folder| folder.join(Self::FILE))
            .filter_map(|file| Some((file.metadata().ok()?.modified().ok()?, file)))
            .max();
        let message =
            format!("found no cluster; start `blackboard-node`, or set {URL} and {TOKEN}");
        let local = Self::read(&newest.ok_or_else(|| Error::new(Code::Unavailable, message))?.1)?;
        Ok(Self {
            urls: local.urls,
            token: given.token.or(local.token),
            admin_token: given.admin_token.or(local.admin_token),
        })
    }

    /// Reads a file of `NAME=value` lines, such as a node writes.
    pub fn read(file: &Path) -> Result<Self> {
        let unreadable = |cause: &str| {
            Error::new(Code::Invalid, format!("cannot read the profile {file:?}: {cause}"))
        };
        let text = fs::read_to_string(file).map_err(|cause| unreadable(&cause.to_string()))?;
        // The parser's own message would quote the line, and with it a token.
        let variables = dotenvy::from_read_iter(text.trim_start_matches('\u{feff}').as_bytes())
            .map(|pair| pair.map(|(name, value)| (name.to_uppercase(), value)))
            .collect::<std::result::Result<HashMap<_, _>, _>>()
            .map_err(|_| unreadable("a line is not NAME=value"))?;
        Self::from_variables(|name| variables.get(name).cloned())
    }

    /// The text of a file that [`read`](Self::read) and a shell both accept.
    pub fn to_file(&self) -> String {
        let [token, admin_token] =
            [&self.token, &self.admin_token].map(|it| it.as_ref().map_or("", Token::reveal));
        format!("{URL}={}\n{TOKEN}={token}\n{ADMIN_TOKEN}={admin_token}\n", self.urls)
    }

    /// A client that acts as the agent.
    pub fn agent(&self) -> Result<Client> {
        self.client(TOKEN, &self.token)
    }

    /// A client that acts as the administrator.
    pub fn administrator(&self) -> Result<Client> {
        self.client(ADMIN_TOKEN, &self.admin_token)
    }

    /// Where `blackboard-node` keeps its data unless told otherwise.
    pub fn node_folder() -> Option<PathBuf> {
        Some(dirs::data_local_dir()?.join("blackboard").join("node"))
    }

    /// Where `blackboard-node local` keeps its data unless told otherwise.
    pub fn local_folder() -> Option<PathBuf> {
        Some(Self::node_folder()?.with_file_name("local"))
    }

    fn from_variables(variable: impl Fn(&str) -> Option<String>) -> Result<Self> {
        let variable = |name| variable(name).filter(|value| !value.trim().is_empty());
        let token = |name| {
            let named =
                |error: Error| Error::new(error.code(), format!("{name}: {}", error.message));
            variable(name).map(|text| text.parse().map_err(named)).transpose()
        };
        let urls = variable(URL).unwrap_or_default();
        Ok(Self { urls, token: token(TOKEN)?, admin_token: token(ADMIN_TOKEN)? })
    }

    fn client(&self, name: &str, token: &Option<Token>) -> Result<Client> {
        let missing =
            || Error::new(Code::Unauthenticated, format!("there is no token; set {name}"));
        Client::new(&self.urls, token.as_ref().ok_or_else(missing)?.reveal())
    }
}
