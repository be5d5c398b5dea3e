# For a Windows machine that can be thrown away: installs the MSI in a folder, checks the running agent, and removes it.
param([Parameter(Mandatory)][string]$Folder)
$ErrorActionPreference = 'Stop'
$msi = (Get-Item "$Folder\*.msi").FullName
$detect = (Get-Item "$Folder\*-detect.ps1").FullName
$lockstep = "$env:ProgramW6432\Lockstep"

function Invoke-Installer($verb) {
  $code = (Start-Process msiexec.exe "$verb `"$msi`" /qn /l*v msi.log" -Wait -PassThru).ExitCode
  if ($code -notin 0, 3010) { Get-Content msi.log; throw "msiexec $verb exited $code." }
}

Invoke-Installer /i
if (-not (& $detect)) { throw 'The agent is not detected.' }
$log = "$lockstep\State\private\daemon.log"
for ($waited = 0; -not (Test-Path $log); $waited++) {
  if ($waited -gt 120) { throw 'The daemon did not start.' }
  Start-Sleep 1
}
$admitted = (Get-Acl $log).Sddl -split '\(' | Select-Object -Skip 1 | ForEach-Object { $_ -replace '.*;|\).*' }
# SYSTEM and Administrators.
if (Compare-Object $admitted ('SY', 'BA')) { throw "The private folder admits $admitted." }
$status = & "$lockstep\Agent\lockstep-agent.exe" status --json | Out-String | ConvertFrom-Json
if ($status.verdict -ne 'unmanaged' -or $status.accounts -lt 1) { throw "The scan failed: $($status.locks.sandbox.reason)" }
& "$lockstep\Agent\lockstep-agent.exe" doctor --self-test --json | Set-Content -PassThru self-test.json
if ($LASTEXITCODE -ne 0) { throw 'The self-test failed.' }

Invoke-Installer /x
if ((& $detect) -or (Test-Path "$lockstep\State")) { throw 'The agent is still there.' }
exit 0
