// The shapes that the client demands of settings outside `sandbox`, and what a wrong one costs. Each was tried on
// 2.1.358. A key that is not named here may hold anything: the client ignores a value that it cannot use.
import { isJsonObject, valueAt, type Json, type JsonObject } from '@lockstep/model';
import * as z from 'zod';
import { byTopKey } from './entries.js';

export interface ShapeFault {
  /** To the wrong value, or to the wrong entry of a list or map. */
  path: (string | number)[];
  /** The dotted name of the setting. It holds no name that the file's author chose. */
  key: string;
  /** Completes "It must be ...". */
  expected: string;
  /** In a user, project or local file. In a managed one the client does without the value: see also `losesHooks`. */
  lower: 'skips-file' | 'may-skip-file' | 'drops-entry';
}

interface Shape {
  schema: z.ZodType;
  expected: string;
  /** Where the value is a list or a map: the shape of each entry. */
  entry?: Shape;
}

const words = (text: string): string[] => text.trim().split(/\s+/);
const shape = (schema: z.ZodType, expected: string): Shape => ({ schema, expected });
const orNull = (inner: Shape): Shape => ({ ...inner, schema: inner.schema.nullable() });
const oneOf = (names: string): Shape => shape(z.enum(words(names)), `"${words(names).join('" or "')}"`);
const listOf = (entry: Shape): Shape => ({ ...shape(z.array(z.unknown()), 'a list'), entry });
const mapOf = (entry: Shape): Shape => ({ ...OBJECT, entry });
const fields = (required: z.ZodRawShape, optional: z.ZodRawShape = {}): z.ZodObject =>
  z.object(optional).partial().extend(required);

const [text, texts, flag] = [z.string(), z.array(z.string()), z.boolean()];
const TEXT = shape(text, 'text');
const TEXTS = listOf(TEXT);
const SWITCH = shape(flag, 'true or false');
const OBJECT = shape(z.record(text, z.unknown()), 'an object');
const COUNT = shape(z.int().positive(), 'a whole number above 0');
const COMMAND = shape(
  fields({ type: z.literal('command'), command: text }),
  'an object such as {"type": "command", "command": "..."}',
);

const ANY_HOOK = { if: text, timeout: z.number().positive(), statusMessage: text, once: flag };
const onFailure = z.enum(['continue', 'block']);
const hook = (type: string, required: z.ZodRawShape, optional: z.ZodRawShape): z.ZodObject =>
  fields({ type: z.literal(type), ...required }, { ...ANY_HOOK, ...optional });
const HOOK = z.discriminatedUnion('type', [
  hook(
    'command',
    { command: text },
    { args: texts, shell: z.enum(['bash', 'powershell']), async: flag, asyncRewake: flag, onFailure },
  ),
  hook('prompt', { prompt: text }, { model: text, continueOnBlock: flag }),
  hook('agent', { prompt: text }, { model: text }),
  hook('http', { url: z.url() }, { headers: z.record(text, text), allowedEnvVars: texts, onFailure }),
  hook('mcp_tool', { server: text, tool: text }, { input: OBJECT.schema, onFailure }),
]);
const HOOKS = orNull(
  listOf(
    shape(
      fields({ hooks: z.array(HOOK) }, { matcher: text }),
      'an object such as {"matcher": "Edit", "hooks": [{"type": "command", "command": "..."}]}',
    ),
  ),
);

/** These hooks may be what guards the permissions beside them, so the client takes neither without the other. */
const GUARDING_EVENTS = words('PreToolUse PermissionRequest PreSkillShellCommand');
const OTHER_EVENTS = words(`
  PostToolUse PostToolUseFailure PostToolBatch Notification UserPromptSubmit UserPromptExpansion SessionStart
  SessionEnd Stop StopFailure Interrupt SubagentStart SubagentStop PreCompact PostCompact PreModelSwitch
  PostModelSwitch PermissionDenied Setup TeammateIdle TaskCreated TaskCompleted Elicitation ElicitationResult
  ConfigChange WorktreeCreate WorktreeRemove InstructionsLoaded CwdChanged FileChanged DirectoryAdded MessageDisplay
`);

export const HOOK_EVENTS: readonly string[] = [...GUARDING_EVENTS, ...OTHER_EVENTS];

const place = (source: string, required: z.ZodRawShape, optional?: z.ZodRawShape): z.ZodObject =>
  fields({ source: z.literal(source), ...required }, optional);
const IN_GIT = { ref: text, path: text, sparsePaths: texts, skipLfs: flag };
const MARKETPLACE = z.discriminatedUnion('source', [
  place('github', { repo: text }, IN_GIT),
  place('git', { url: text }, IN_GIT),
  place('url', { url: z.url() }, { headers: z.record(text, text), headersHelper: text }),
  place('npm', { package: text }, { version: text, registry: text }),
  place('file', { path: text }),
  place('directory', { path: text }),
  place('skills-dir', {}),
  place('hostPattern', { hostPattern: text }),
  place('pathPattern', { pathPattern: text }),
  place('settings', { name: text, plugins: z.array(OBJECT.schema) }),
]);
const A_MARKETPLACE = '{"source": "github", "repo": "OWNER/NAME"}';
const MARKETPLACES = orNull(listOf(shape(MARKETPLACE, `an object such as ${A_MARKETPLACE}`)));

const OPTIONS = z.record(text, z.union([text, z.number(), flag, texts]));

/** Keys, and the shape without which the client skips a lower file whole. */
const STRICT: [keys: string, shape: Shape][] = [
  [
    `$schema advisorModel agent apiKeyHelper attributionProject autoMemoryDirectory awsAuthRefresh awsCredentialExport
    claudeMd customHeadersHelper downloadsMirrorUrl gcpAuthRefresh language minimumVersion model otelHeadersHelper
    outputStyle plansDirectory pluginTrustMessage prUrlTemplate processWrapper proxyAuthHelper requiredMaximumVersion
    requiredMinimumVersion timeFormat timeZone`,
    TEXT,
  ],
  [
    `agentPushNotifEnabled allowAllClaudeAiMcps allowClaudeInChromeWithManagedMcp allowNestedModelAccessUnderForceLogin
    alwaysThinkingEnabled autoCompactEnabled autoDreamEnabled autoMemoryEnabled autoScrollEnabled awaySummaryEnabled
    axScreenReader bashEditDiffEnabled disableAllHooks disableReplyCheck emojiCompletionEnabled fastMode
    forceRemoteSettingsRefresh idleCompaction includeCoAuthoredBy includeGitInstructions inputNeededNotifEnabled
    precomputeCompactionEnabled prefersReducedMotion promptSuggestionEnabled respectGitignore respondToBashCommands
    showClearContextOnPlanAccept showMessageTimestamps showThinkingSummaries showTurnDuration spinnerTipsEnabled
    switchModelsOnFlag syntaxHighlightingDisabled terminalProgressBarEnabled terminalTitleFromRename todoFeatureEnabled
    verbose voiceEnabled wheelScrollAccelerationEnabled workflowKeywordTriggerEnabled wslInheritsWindowsSettings
    permissions.blockReadsOutsideWorkingDirectories permissions.blockWritesOutsideWorkingDirectories
    permissions.denyInsteadOfPrompting permissions.webFetchAllowRulesSkipAsk`,
    SWITCH,
  ],
  [
    `allowManagedHooksOnly allowManagedMcpServersOnly allowManagedPermissionRulesOnly autoContinueAtUsageLimit
    autoUploadSessions channelsEnabled disableAgentView disableArtifact disableBundledSkills disableClaudeAiConnectors
    disableCommandPluginSources disableRemoteControl disableSideloadFlags disableSkillShellExecution
    disableWindowsBashCommandSplit disableWorkflows enableAllProjectMcpServers enableArtifact enableWorkflows
    enforceAvailableModels fastModePerSessionOptIn fileCheckpointingEnabled isolatePeerMachines remoteControlAtStartup
    skipAutoPermissionPrompt skipDangerousModePermissionPrompt skipWebFetchPreflight syncClaudeAiPlugins
    syncClaudeAiSkills useAutoModeDuringPlan`,
    orNull(SWITCH),
  ],
  [
    `allowedHttpHookUrls availableModels claudeMdExcludes companyAnnouncements fallbackModel httpHookAllowedEnvVars
    pluginSuggestionMarketplaces`,
    TEXTS,
  ],
  ['enabledMcpjsonServers disabledMcpjsonServers', shape(z.union([text.min(1), texts]), 'a list of names')],
  ['forceLoginOrgUUID', shape(z.union([text, texts]), 'text, or a list of texts')],
  ['cleanupPeriodDays skillListingMaxDescChars', COUNT],
  ['desktopSessionCleanupPeriodDays', shape(z.int().nonnegative(), 'a whole number')],
  ['feedbackSurveyRate', shape(z.number().min(0).max(1), 'a number from 0 to 1')],
  ['skillListingBudgetFraction', shape(z.number().positive().max(1), 'a number above 0, and at most 1')],
  ['autoUpdatesChannel', oneOf('latest stable rc')],
  ['daemonColdStart', oneOf('transient ask')],
  ['defaultShell', oneOf('bash powershell')],
  ['defaultView', oneOf('chat transcript')],
  ['feedbackDrafts', orNull(oneOf('notify quiet off'))],
  ['managedSourcesBehavior parentSettingsBehavior', oneOf('first-wins merge')],
  ['tui', oneOf('default fullscreen')],
  ['workflowSizeGuideline', oneOf('unrestricted small medium large')],
  ['disableAutoMode', orNull(oneOf('disable'))],
  ['disableDeepLinkRegistration', shape(z.union([z.literal('disable'), flag, z.null()]), '"disable"')],
  ['permissions.disableAutoMode permissions.disableBypassPermissionsMode', oneOf('disable')],
  ['permissions.defaultMode', oneOf('default manual acceptEdits auto bypassPermissions dontAsk plan')],
  ['env autoMode remote voice worktree', OBJECT],
  ['fileSuggestion statusLine', COMMAND],
  ['statusLine.padding', shape(z.number(), 'a number')],
  ['attribution', shape(z.union([flag, OBJECT.schema]), 'an object, or true or false')],
  ['attribution.commit attribution.pr remote.defaultEnvironmentId', TEXT],
  ['attribution.sessionUrl autoMode.classifyAllShell voice.autoSubmit voice.enabled', SWITCH],
  [
    `autoMode.allow autoMode.environment autoMode.hard_deny autoMode.soft_deny worktree.sparsePaths
    worktree.symlinkDirectories`,
    TEXTS,
  ],
  ['voice.mode', oneOf('hold tap')],
  ['worktree.baseRef', oneOf('fresh head')],
  [
    'spinnerVerbs',
    shape(fields({ mode: z.enum(['append', 'replace']), verbs: texts }), 'an object with a mode and verbs'),
  ],
  ['modelOverrides', mapOf(TEXT)],
  ['skillOverrides', mapOf(oneOf('on name-only user-invocable-only off'))],
  ['enabledPlugins', mapOf(shape(z.union([flag, texts]), 'true or false'))],
  [
    'pluginConfigs',
    mapOf(
      shape(fields({}, { options: OPTIONS, mcpServers: OBJECT.schema }), 'an object such as {"options": {}}'),
    ),
  ],
  [
    'allowedChannelPlugins',
    listOf(shape(fields({ marketplace: text, plugin: text }), 'an object with a marketplace and a plugin')),
  ],
  [
    'sshConfigs',
    listOf(
      shape(
        fields({ id: text, name: text, sshHost: text }, { sshPort: z.number() }),
        'an object with an id, a name and an sshHost',
      ),
    ),
  ],
  ['strictKnownMarketplaces allowedMarketplaces blockedMarketplaces', MARKETPLACES],
  [GUARDING_EVENTS.map((event) => `hooks.${event}`).join(' '), HOOKS],
];

/** Keys of which the client drops the wrong value or entry alone. */
const LENIENT: [keys: string, shape: Shape][] = [
  ['hooks', OBJECT],
  [OTHER_EVENTS.map((event) => `hooks.${event}`).join(' '), HOOKS],
  [
    'extraKnownMarketplaces additionalMarketplaces',
    mapOf(
      shape(
        fields({ source: MARKETPLACE }, { installLocation: text, autoUpdate: flag }),
        `an object such as {"source": ${A_MARKETPLACE}}`,
      ),
    ),
  ],
  [
    'allowedMcpServers deniedMcpServers',
    listOf(
      shape(
        z.xor([
          fields({ serverName: text }),
          fields({ serverCommand: texts.min(1) }),
          fields({ serverUrl: text }),
        ]),
        'an object with one of serverName, serverCommand and serverUrl',
      ),
    ),
  ],
  ['subagentStatusLine', COMMAND],
];

type Row = Shape & Pick<ShapeFault, 'key' | 'lower'> & { path: string[] };

const rows = (table: typeof STRICT, lower: ShapeFault['lower']): Row[] =>
  table.flatMap(([keys, its]) => words(keys).map((key) => ({ ...its, key, path: key.split('.'), lower })));
const ROWS = [...rows(STRICT, 'skips-file'), ...rows(LENIENT, 'drops-entry')];

const rowsIn = byTopKey(ROWS);

/** The faults of one setting beyond this many would say nothing new. */
const MOST_FAULTS = 50;

const COSTS: ShapeFault['lower'][] = ['skips-file', 'may-skip-file', 'drops-entry'];

/** Those that cost the most come first. */
export function shapeFaults(settings: JsonObject): ShapeFault[] {
  const faults = rowsIn(settings).flatMap((row): ShapeFault[] => {
    const value = valueAt(settings, row.path);
    // The client reads this other spelling only where the usual one is missing.
    const isUnread = row.key === 'allowedMarketplaces' && 'strictKnownMarketplaces' in settings;
    if (value === undefined || isUnread) return [];
    const found = faultOf(row, row, value, row.path);
    if (found.length > 0 || !row.entry) return found;
    for (const [name, item] of childrenOf(value)) {
      if (found.push(...faultOf(row, row.entry, item, [...row.path, name])) >= MOST_FAULTS) break;
    }
    return found;
  });
  return [...faults, ...misplacedGuards(settings)].sort(
    (a, b) => COSTS.indexOf(a.lower) - COSTS.indexOf(b.lower),
  );
}

/** Whether the client runs none of a managed file's hooks, because a guarding one cannot be loaded. */
export function losesHooks(settings: JsonObject): boolean {
  return shapeFaults({ hooks: settings['hooks'] ?? {} }).some(({ lower }) => lower !== 'drops-entry');
}

function faultOf(row: Row, { schema, expected }: Shape, value: Json, path: ShapeFault['path']): ShapeFault[] {
  const issues = schema.safeParse(value, { reportInput: true }).error?.issues;
  if (!issues) return [];
  // A newer client may know a name that this one refuses, and would then obey all that the file loosens.
  const isInDoubt =
    row.lower === 'skips-file'
      ? issues.every(isUnknownName)
      : row.key.endsWith('Marketplaces') && issues.some(isUnknownName);
  return [{ path, key: row.key, expected, lower: isInDoubt ? 'may-skip-file' : row.lower }];
}

function isUnknownName(issue: z.core.$ZodIssue): boolean {
  if (issue.code === 'invalid_value') return typeof issue.input === 'string';
  const field = issue.code === 'invalid_union' ? issue.discriminator : undefined;
  return field !== undefined && isJsonObject(issue.input) && typeof issue.input[field] === 'string';
}

function childrenOf(value: Json): [string | number, Json][] {
  return Array.isArray(value) ? [...value.entries()] : isJsonObject(value) ? Object.entries(value) : [];
}

/** The client searches a file for what looks like a guarding hook out of place. Its exact test is not known. */
function misplacedGuards(settings: JsonObject): ShapeFault[] {
  const isGuard = (name: string | number): boolean => GUARDING_EVENTS.includes(String(name));
  const holdsGuard = (value: Json): boolean =>
    childrenOf(value).some(([name, child]) => (isGuard(name) && Boolean(child)) || holdsGuard(child));
  const { hooks = null, ...others } = settings;
  const isStray = isJsonObject(hooks)
    ? 'hooks' in hooks || Object.values(hooks).some(holdsGuard)
    : childrenOf(hooks).some(([, entry]) => isJsonObject(entry));
  const expected = 'an object that gives each event a list, such as {"PreToolUse": [...]}';
  const faults: ShapeFault[] = isStray
    ? [{ path: ['hooks'], key: 'hooks', expected, lower: 'may-skip-file' }]
    : [];
  const [holder] = Object.entries(others).find(([name, value]) => holdsGuard({ [name]: value })) ?? [];
  if (holder !== undefined) {
    const moved = 'the only key that holds hooks such as PreToolUse';
    faults.push({ path: [holder], key: 'hooks', expected: moved, lower: 'may-skip-file' });
  }
  return faults;
}
