// Turns a ready policy into a company's own. The ready files are the only copy of the content, and follow three rules:
//
// - git.example.com and packages.example.com stand for the company's hosts. Any other example.com host is left out.
// - A list item with a language or "GitHub" as its line's comment is kept only if that was chosen.
// - A comment line that mentions example.com is about the ready file itself, and is left out.
import { parseEndpoint } from '@lockstep/settings';
import { isCollection, isMap, isScalar, isSeq, parseDocument, Scalar, type Node, type YAMLMap } from 'yaml';
import { LANGUAGES, type Answers, type Host } from './answers.js';

const SAMPLE_HOST = /\bexample\.com$/;
const LEARN_COMMENT =
  ' Unlisted hosts are let through and recorded, here and in every child. Remove this to enforce the lists.';

export function tailored(ready: string, answers: Answers): string {
  const document = parseDocument(ready.replace(/^ *#.*example\.com.*\r?\n/gm, ''));
  const contact = document.get('helpContact', true);
  if (isScalar(contact) && answers.helpContact) contact.value = answers.helpContact;
  tailor(document.contents, answers);
  // The other policies extend this one, and so learn too.
  if (answers.learn && isMap(document.contents) && !document.has('extends')) {
    const key = Object.assign(new Scalar('learn'), { spaceBefore: true, commentBefore: LEARN_COMMENT });
    const accepted = document.createNode(['learn-not-on-macos'], { flow: true });
    const { items } = document.contents as YAMLMap;
    items.splice(1, 0, document.createPair(key, true), document.createPair('acceptWarnings', accepted));
  }
  return document.toString({ lineWidth: 0, singleQuote: true, flowCollectionPadding: false });
}

function tailor(node: unknown, answers: Answers): void {
  if (isSeq(node)) {
    const items = (node.items as Node[]).flatMap((item) => itemsFor(item, answers));
    node.items = items.filter((item, at) => items.findIndex((other) => isSameValue(item, other)) === at);
  } else if (isMap(node)) {
    for (const { value } of node.items) tailor(value, answers);
    // A key that has lost all of its entries goes too, with its comment.
    node.items = node.items.filter(({ value }) => !isCollection(value) || value.items.length > 0);
  }
}

function isSameValue(one: Node, other: Node): boolean {
  return one === other || (isScalar(one) && isScalar(other) && one.value === other.value);
}

/** What takes the place of one entry, or of one test. */
function itemsFor(item: Node, answers: Answers): Node[] {
  const mark = item.comment?.trim();
  const isChosen = new Map<string | undefined, boolean>([
    ...LANGUAGES.map((name) => [name, answers.languages.includes(name)] as const),
    ['GitHub', answers.gitHosts.some(({ name }) => name === 'github.com')],
  ]);
  if (isChosen.get(mark) === false) return [];
  if (isMap(item) && item.has('connect')) return testsFor(item, answers);
  const hosts = isScalar(item) ? hostsFor(String(item.value), answers) : undefined;
  return hosts?.map(({ entry }) => new Scalar(entry)) ?? [item];
}

function testsFor(test: YAMLMap, answers: Answers): Node[] {
  const { host = '' } = parseEndpoint(String(test.get('connect'))) ?? {};
  const hosts = hostsFor(host, answers);
  if (!hosts) {
    const isNamed = [...answers.gitHosts, ...answers.mirrors].some(({ name }) => name === host);
    return isNamed && test.get('expect') === 'blocked' ? [] : [test];
  }
  return hosts.map(({ entry, endpoint }) => {
    const own = test.clone() as YAMLMap;
    if (hosts.length > 1) own.set('name', `${String(test.get('name'))} at ${entry}`.slice(0, 200));
    own.set('connect', endpoint);
    return own;
  });
}

/** Undefined for anything but a sample host. */
function hostsFor(text: string, { gitHosts, mirrors }: Answers): Host[] | undefined {
  if (text === 'git.example.com') return gitHosts;
  if (text === 'packages.example.com') return mirrors;
  return SAMPLE_HOST.test(text) ? [] : undefined;
}
