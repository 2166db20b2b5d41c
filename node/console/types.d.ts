/** A message of the schema, spelt as `/v1` spells it. */
type Data = Record<string, any>;
/** The parameters after the `?` in the address's fragment. */
type Route = Record<string, string | undefined>;
type Child = Node | string | number | false | null | undefined | Child[];
type Role = "agent" | "operator";
type Call = (operation: string, request?: Data) => Promise<Data>;

/** What a view draws from. Its calls end when the person goes elsewhere. */
interface Page {
  route: Route;
  call: Call;
  /** For what a person does, which goes on when they go elsewhere. */
  act: Call;
  /** The answer to `identify`. */
  me: Data;
}

interface CasePage extends Page {
  caseId: string;
  /** The revision that is shown. */
  revision: number;
  isPast: boolean;
  /** A restore changes it, and then a revision may mean another entry. */
  historyId: string;
}

interface Drawing {
  title: string;
  body: Child;
  /** An entry after this has it drawn again at once. */
  cursor?: Data;
  /** It is drawn only once. */
  isStill?: boolean;
  /** Why the cluster is out of reach, if the node answered all the same. */
  trouble?: string;
}

type View = (page: Page) => Promise<Drawing>;
type Tab = (page: CasePage) => Promise<Child>;
