//! Where the address and the tokens come from when the program names none.

use std::{
    collections::HashMap,
    env, fs,
    net::TcpStream,
    path::{Path, PathBuf},
};

use crate::{Client, Code, Error, Result, Token, router::Router};

const URL: &str = "BLACKBOARD_URL";
const TOKEN: &str = "BLACKBOARD_TOKEN";
const HOST_TOKEN: &str = "BLACKBOARD_HOST_TOKEN";
const ADMIN_TOKEN: &str = "BLACKBOARD_ADMIN_TOKEN";
const CA_FILE: &str = "BLACKBOARD_CA_FILE";

/// A cluster's addresses, and the tokens at hand for it.
#[derive(Clone, Debug, Default)]
pub struct Profile {
    /// The nodes' URLs, separated by commas.
    pub urls: String,
    /// An agent's token.
    pub token: Option<Token>,
    /// A host's token.
    pub host_token: Option<Token>,
    /// An administrator's or an operator's token.
    pub admin_token: Option<Token>,
    /// The authority to trust for `https://`, in place of the system's.
    pub ca_file: Option<PathBuf>,
    /// The file that it was read from, which errors name.
    pub file: Option<PathBuf>,
}

impl Profile {
    /// The name of the file that a local node writes into its data folder.
    pub const FILE: &str = "profile.env";

    /// Reads `BLACKBOARD_URL`, `BLACKBOARD_TOKEN`, `BLACKBOARD_HOST_TOKEN`,
    /// `BLACKBOARD_ADMIN_TOKEN` and `BLACKBOARD_CA_FILE`.
    ///
    /// Without a URL, it [loads](Self::load) the profile of the node or local cluster that runs on
    /// its default folder. With one it does not, so that those tokens never go to another address.
    pub fn find() -> Result<Self> {
        if env::var_os(URL).is_some() {
            return Self::from_variables(|name| env::var(name).ok());
        }
        let rank = |folder: PathBuf| {
            let file = folder.join(Self::FILE);
            let started = file.metadata().ok()?.modified().ok()?;
            Some((Self::read(&file).is_ok_and(|it| it.is_listening()), started, file))
        };
        let folders = [Self::node_folder(), Self::local_folder()].into_iter().flatten();
        let message =
            format!("found no cluster; start `blackboard-node`, or set {URL} and {TOKEN}");
        let best = folders.filter_map(rank).max();
        Self::load(&best.ok_or_else(|| Error::new(Code::Unavailable, message))?.2)
    }

    /// [Reads](Self::read) a file, and lets the tokens in the environment win over its own, unless
    /// `BLACKBOARD_URL` says that they are for another cluster.
    ///
    /// An empty variable wins too, so that a failed `export` never acts as somebody else.
    pub fn load(file: &Path) -> Result<Self> {
        let (saved, given) = (Self::read(file)?, Self::from_variables(|name| env::var(name).ok())?);
        let same_cluster = given.urls.is_empty() || given.urls == saved.urls;
        let wins = |name| same_cluster && env::var_os(name).is_some();
        Ok(Self {
            token: if wins(TOKEN) { given.token } else { saved.token },
            host_token: if wins(HOST_TOKEN) { given.host_token } else { saved.host_token },
            admin_token: if wins(ADMIN_TOKEN) { given.admin_token } else { saved.admin_token },
            ..saved
        })
    }

    /// Reads a file of `NAME=value` lines, such as a node writes.
    pub fn read(file: &Path) -> Result<Self> {
        let unreadable = |cause: &str| {
            Error::new(Code::Invalid, format!("cannot read the profile {file:?}: {cause}"))
        };
        let text = fs::read_to_string(file).map_err(|cause| unreadable(&cause.to_string()))?;
        let text = text.replace('\r', "\n");
        // The parser's own message would quote the line, and with it a token.
        let variables = dotenvy::from_read_iter(text.trim_start_matches('\u{feff}').as_bytes())
            .map(|pair| pair.map(|(name, value)| (name.to_uppercase(), value)))
            .collect::<std::result::Result<HashMap<_, _>, _>>()
            .map_err(|_| unreadable("a line is not NAME=value"))?;
        let profile = Self::from_variables(|name| variables.get(name).cloned())
            .map_err(|error| unreadable(&error.message))?;
        if profile.urls.is_empty() {
            return Err(unreadable(&format!("it has no line {URL}=...")));
        }
        let ca_file = profile.ca_file.map(|path| file.with_file_name("").join(path));
        Ok(Self { file: Some(file.to_owned()), ca_file, ..profile })
    }

    /// The text of a file that [`read`](Self::read) and a shell both accept.
    pub fn to_file(&self) -> String {
        let quoted = |text: &str| match text
            .contains(|c: char| !c.is_alphanumeric() && !"/:,._-".contains(c))
        {
            true => format!("'{}'", text.replace('\'', r"'\''")),
            false => text.to_owned(),
        };
        self.variables().map(|(name, value)| format!("{name}={}\n", quoted(value))).collect()
    }

    /// The environment in which [`find`](Self::find) gives this profile.
    pub fn variables(&self) -> impl Iterator<Item = (&'static str, &str)> {
        let variables = [
            (URL, Some(&*self.urls)),
            (TOKEN, self.token.as_ref().map(Token::reveal)),
            (HOST_TOKEN, self.host_token.as_ref().map(Token::reveal)),
            (ADMIN_TOKEN, self.admin_token.as_ref().map(Token::reveal)),
            (CA_FILE, self.ca_file.as_deref().and_then(Path::to_str)),
        ];
        variables.into_iter().filter_map(|(name, value)| Some((name, value?)))
    }

    /// A client that acts as the agent.
    pub fn agent(&self) -> Result<Client> {
        self.client(TOKEN, &self.token)
    }

    /// A client that acts as the host.
    pub fn host(&self) -> Result<Client> {
        self.client(HOST_TOKEN, &self.host_token)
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
        Ok(Self {
            urls: variable(URL).unwrap_or_default(),
            token: token(TOKEN)?,
            host_token: token(HOST_TOKEN)?,
            admin_token: token(ADMIN_TOKEN)?,
            ca_file: variable(CA_FILE).map(PathBuf::from),
            file: None,
        })
    }

    fn is_listening(&self) -> bool {
        let answers = |url: &str| TcpStream::connect(url.trim_start_matches("http://")).is_ok();
        self.urls.split(',').any(answers)
    }

    fn client(&self, name: &str, token: &Option<Token>) -> Result<Client> {
        let missing = || Error::new(Code::Unauthenticated, format!("{name} is empty or not set"));
        let router =
            Router::new(&self.urls, token.as_ref().ok_or_else(missing)?, self.ca_file.as_deref())?;
        Ok(Client::with_router(router.with_origin(self.file.clone())))
    }
}
