// The rest of the table: the client's keys that the evaluator does not model, as of 2.1.358. They pass through a
// policy unchecked. Their names serve to spot misspellings, and their rows to compare and harden policies.
import { isJsonObject, valueAt, type Json, type JsonObject } from '@lockstep/model';
import { STATUS_LINE_KEYS } from '../launcher.js';
import { HELPER_KEYS, OUTSIDE_ROUTES } from '../outside-routes.js';
import { MARKETPLACE_LIST, SETTINGS, settingFor } from './index.js';
import { SANDBOX, type KeyFacts, type Pin } from './setting.js';

function words(text: string): string[] {
  return text.trim().split(/\s+/);
}

const SWITCHES = words(`
  agentPushNotifEnabled allowAllClaudeAiMcps allowClaudeInChromeWithManagedMcp allowManagedHooksOnly
  allowManagedMcpServersOnly allowManagedPermissionRulesOnly allowNestedModelAccessUnderForceLogin
  alwaysThinkingEnabled autoCompactEnabled autoContinueAtUsageLimit autoDreamEnabled autoMemoryEnabled
  autoScrollEnabled autoUploadSessions bashEditDiffEnabled channelsEnabled disableAgentView disableAllHooks
  disableArtifact disableBundledSkills disableClaudeAiConnectors disableCommandPluginSources
  disableRemoteControl disableReplyCheck disableSideloadFlags disableSkillShellExecution
  disableWindowsBashCommandSplit disableWorkflows emojiCompletionEnabled enableAllProjectMcpServers
  enableArtifact enableWorkflows enforceAvailableModels fastMode fastModePerSessionOptIn
  fileCheckpointingEnabled forceRemoteSettingsRefresh idleCompaction includeCoAuthoredBy
  includeGitInstructions inputNeededNotifEnabled isolatePeerMachines precomputeCompactionEnabled
  prefersReducedMotion promptSuggestionEnabled remoteControlAtStartup respectGitignore respondToBashCommands
  showClearContextOnPlanAccept showMessageTimestamps showThinkingSummaries showTurnDuration
  skipAutoPermissionPrompt skipDangerousModePermissionPrompt skipWebFetchPreflight spinnerTipsEnabled
  switchModelsOnFlag syncClaudeAiPlugins syncClaudeAiSkills syntaxHighlightingDisabled
  terminalProgressBarEnabled terminalTitleFromRename todoFeatureEnabled ultracode useAutoModeDuringPlan
  verbose voiceEnabled wheelScrollAccelerationEnabled workflowKeywordTriggerEnabled
  wslInheritsWindowsSettings
`);

const NUMBERS = words(`
  autoCompactWindow bashOutputMaxChars cleanupPeriodDays desktopSessionCleanupPeriodDays feedbackSurveyRate
  maxProseWidth skillListingBudgetFraction skillListingMaxDescChars taskOutputMaxChars
`);

const OTHERS = words(`
  additionalMarketplaces advisorModel agent allowedChannelPlugins allowedHttpHookUrls allowedMarketplaces
  allowedMcpServers allowedProviders apiKeyHelper appendPlugins askUserQuestionTimeout attribution
  attributionProject attributionProjectPolicy autoConnectIde autoInstallIdeExtension autoMemoryDirectory
  autoMode autoUpdatesChannel availableModels availableModelsMatch awaySummaryEnabled awsAuthRefresh
  awsCredentialExport axScreenReader blockedMarketplaces browserExternalPageTools claudeMd claudeMdExcludes
  companyAnnouncements crossSessionInbound customHeadersHelper daemonColdStart defaultShell defaultView
  deniedMcpServers deniedModels desktopMcpServersListScope dialogExpiry diffTool disableAutoMode
  disableBrowserExternalNavigation disableDeepLinkRegistration disableMobileSimulatorTools
  disabledMcpjsonServers downloadsMirrorUrl editorMode effortLevel enabledMcpjsonServers enabledPlugins env
  externalEditorContext extraKnownMarketplaces fallbackModel feedbackDrafts fileSuggestion
  footerLinksRegexes forceLoginGatewayUrl forceLoginMethod forceLoginOrgUUID gatewayInternalNetworks
  gcpAuthRefresh hooks httpHookAllowedEnvVars inferenceIdpOidc keybindingFlavor language lockedEffortLevel
  managedMcpServers managedSourcesBehavior maxEffortLevel minimumVersion model modelOverrides modelPicker
  modelPricing modelSettings otelHeadersHelper outputStyle parentSettingsBehavior permissionExplainerEnabled
  permissions plansDirectory pluginConfigs pluginRedirects pluginSuggestionMarketplaces pluginTrustMessage
  policyHelper prUrlTemplate preferredNotifChannel prependPlugins processWrapper promptCacheTtl
  proxyAuthHelper remote requireCoworkFullVmSandbox requiredMaximumVersion requiredMinimumVersion sandbox
  skillOverrides skippedMarketplaces skippedPlugins spellcheck spinnerTipsOverride spinnerVerbs sshConfigs
  sshHostAllowlist sshHostCommands statusLine strictKnownMarketplaces strictPluginOnlyCustomization
  subagentPromptCacheTtl subagentStatusLine teammateDefaultModel teammateMode theme timeFormat timeZone tui
  viewMode vimInsertModeRemaps voice workflowSizeGuideline worktree
`);

export const TOP_LEVEL_KEYS = [...SWITCHES, ...NUMBERS, ...OTHERS];

/** The type of a top-level key that takes a switch or a number. */
export function scalarTypeOf(key: string): 'boolean' | 'number' | undefined {
  if (SWITCHES.includes(key)) return 'boolean';
  return NUMBERS.includes(key) ? 'number' : undefined;
}

export const PERMISSION_KEYS = words(`
  additionalDirectories allow ask blockReadsOutsideWorkingDirectories blockWritesOutsideWorkingDirectories
  defaultMode deny denyInsteadOfPrompting disableAutoMode disableBypassPermissionsMode webFetchAllowRulesSkipAsk
`);

interface OtherKey extends KeyFacts {
  /** A list of refusals, so that adding an entry tightens. */
  denyList?: true;
}

function rows(keys: string[], facts: Omit<OtherKey, 'key'>): OtherKey[] {
  return keys.map((key) => ({ key, ...facts }));
}

export const OTHER_KEYS: readonly OtherKey[] = [
  ...rows(words('permissions.disableAutoMode disableAutoMode'), { scale: ['disable', undefined] }),
  ...rows(words('disableRemoteControl disableSideloadFlags disableSkillShellExecution'), {
    scale: [true, undefined, false],
  }),
  ...rows(words('permissions.ask disabledMcpjsonServers'), { denyList: true }),
  {
    key: 'disableCommandPluginSources',
    pin: {
      order: 10,
      rule: 'no-command-plugin-sources',
      value: true,
      cause: SANDBOX,
      otherwise: "a marketplace's own command runs, outside the sandbox, to fetch a plugin",
    },
  },
  {
    key: MARKETPLACE_LIST,
    pin: {
      order: 11,
      rule: 'list-marketplaces',
      value: [],
      cause: 'strict',
      otherwise: "users' and projects' plugins start language servers, outside the sandbox",
      anyValue: true,
      valueFor: ownMarketplaces,
      alias: 'allowedMarketplaces',
    },
  },
  ...rows(HELPER_KEYS, {
    runsCode: true,
    pin: {
      order: 15,
      rule: 'no-own-helpers',
      value: '',
      cause: 'strict',
      otherwise: "a user's or a repository's own helper program runs, outside the sandbox",
      anyValue: true,
    },
  }),
  ...rows(STATUS_LINE_KEYS, { runsCode: true }),
  ...rows(
    words(`
      hooks enableAllProjectMcpServers enabledMcpjsonServers enabledPlugins managedMcpServers mcpServers
      sshHostCommands extraKnownMarketplaces additionalMarketplaces appendPlugins prependPlugins pluginConfigs
      pluginRedirects downloadsMirrorUrl defaultShell
    `),
    { runsCode: true },
  ),
  ...rows(
    words(`
      attribution companyAnnouncements editorMode includeCoAuthoredBy prefersReducedMotion showTurnDuration
      spinnerTipsEnabled spinnerVerbs syntaxHighlightingDisabled terminalProgressBarEnabled theme timeFormat
    `),
    { cosmetic: true },
  ),
];

/** Where the policy's own marketplaces come from. A source's headers may hold a secret, and name no place. */
function ownMarketplaces({ extraKnownMarketplaces, additionalMarketplaces }: JsonObject): Json[] {
  const declared = extraKnownMarketplaces ?? additionalMarketplaces;
  return Object.values(isJsonObject(declared) ? declared : {})
    .map((entry) => valueAt(entry, ['source']))
    .filter(isJsonObject)
    .map(({ headers: _headers, headersHelper: _helper, ...place }) => place);
}

/** The row of any key, in either part of the table. It is empty for a key that has none. */
export function factsAbout(key: string): KeyFacts {
  return settingFor(key) ?? OTHER_KEYS.find((row) => row.key === key) ?? { key };
}

/** One pin for each variable that an outside route says how to close. */
const ROUTE_PINS = OUTSIDE_ROUTES.flatMap(({ keys: [key], pin: value, description }) => {
  if (key === undefined || !key.startsWith('env.') || value === undefined) return [];
  const effect = description.charAt(0).toLowerCase() + description.slice(1).replace(/\.$/, '');
  const otherwise = `users can set ${key}: ${effect}`;
  return [{ key, pin: { order: 8, rule: `close-route:${key}`, value, cause: SANDBOX, otherwise } }];
});

/** The `pin` column, in the order in which hardening applies it. */
export const PINS: readonly (Pin & { key: string })[] = [...SETTINGS, ...OTHER_KEYS, ...ROUTE_PINS]
  .flatMap(({ key, pin }) => (pin ? [{ key, ...pin }] : []))
  .sort((a, b) => a.order - b.order);
