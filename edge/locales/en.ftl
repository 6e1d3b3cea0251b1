# Shared. Every line may name { $product }.

email = Email
password = Password
workspace = Workspace
role = Role
role-viewer = Viewer
role-editor = Editor
role-admin = Admin
role-operator = Operator
allow = Allow
deny = Deny
back-home = Back to { $product }
try-again = Try again
sign-out = Sign out
nav-admin = Administration
nav-skip = Skip to content
nav-label = Main
nav-home = Assistants
nav-approvals = Approvals
nav-activity = Activity
nav-tokens = Tokens
copy = Copy
copied = Copied
access = Access
access-admin = Admin API
access-admin-lead = For scripts that manage people, clients and tokens with your rights. It does not work in an assistant.
access-write = Read and change
last-used = Last used
expires = Expires
client-token = Personal token
client-token-or-test = A personal token or a test
client-browser = Your browser
client-unknown = An app
client-admin = An administrator’s test
client-named-token = Token “{ $name }”
access-viewer = Where you are a viewer, an assistant can only read.
workspace-disabled = Workspace disabled

## Signing in

sign-in-title = Sign in
sign-in-lead = Use your { $product } account.
sign-in-lead-client = An app wants to connect to { $product }. You will see what it asks for next.
sign-in-with = Continue with { $provider }
sign-in-or = or
sign-in-submit = Sign in
sign-in-help = No account, or forgot your password? Ask your administrator for a link.

## Invitations and password resets

link-invitation-title = Welcome to { $product }
link-reset-title = Reset your password
link-lead = Choose the password that you will sign in with.
link-password = New password
link-password-hint = At least 8 characters. A few unrelated words work well.
link-submit = Save and sign in

## Linked accounts

nav-linked-accounts = Linked accounts
linked-lead = Your assistants use these accounts of yours when they call other services through { $product }.
linked-none = None of your tools needs an account of your own.
linked-yes = Linked
linked-no = Not linked
linked-refused = Not accepted
linked-link = Link
linked-unused = No longer used
linked-rejected-title = { $source } did not accept your account
linked-rejected = What you linked may have expired or been revoked. Replace it, and then ask your assistant to try again.
linked-remove = Remove
linked-remove-hint = Removing an account deletes its key or tokens here. To cancel them at the service too, use its own settings.
linked-ask-title = Link your { $source } account
linked-ask = Your assistant needs it to use { $source } as you.
linked-done-title = Your { $source } account is linked
linked-done = Go back to your assistant, and ask it to try again.
linked-origin = Used at
linked-key = API key
linked-key-hint = It is stored encrypted, and is not given to your assistant.
linked-key-help = Find your key
linked-key-save = Save key
linked-key-replace = Replace key
linked-again = Link again
problem-foreign-link-title = This link cannot be used
problem-foreign-link = It was made for someone else, or no longer works. Check who is signed in, or ask your assistant to try again.
problem-unfit-key-title = That is not a key
problem-unfit-key = A key is one word, with no spaces, accents or semicolons. Copy it again, by itself.
problem-link-declined-title = Your account was not linked
problem-link-declined = Linking was cancelled or refused, so nothing was changed.
problem-link-failed-title = Linking is not working
problem-link-failed = The service gave no usable answer. If this goes on, tell your administrator.

## Consent

consent-title = Connect “{ $client }” to { $product }?
consent-lead = It will act as you, and can never do more than your role allows.
consent-unnamed = Unnamed app
consent-verified = Verified host: { $host }
consent-added = Added by your administrator
consent-unverified = No verified host
consent-unverified-advice = This app is unverified, and chose its own name. Allow it only if you have just asked it to connect.
consent-local-advice = Any program on this device could pose as this app. Allow it only if you have just asked it to connect.
consent-account = Signed in as
consent-endpoint = Endpoint
consent-destination = Sends you to
consent-this-device = on this device
consent-access = What it may do
consent-narrows = You have given this app more access before. Choosing “Read only” also applies to its earlier sign-ins in this workspace.
consent-read-only = Read only
consent-everything = Everything it asks for
consent-other-scope = Use the tools that need “{ $scope }”.
consent-switch = Use another account

## Scopes. The id is scope- and the scope's name, with - for anything but letters and digits.

scope-mcp-read = Look up and read your data.
scope-mcp-write = Create, change and delete your data.

## Assistants

home-title = Connect an assistant
home-lead = Let the assistant that you already use work in { $product } for you. You choose what it may do, and can disconnect it at any time.
home-connected = Your connections
home-disconnect = Disconnect
home-choose = Choose your assistant
home-set-up = Set up
home-progress = Continue at step { $step }
home-is-connected = Connected
home-other = Using another one? Add this address to it as a connector or MCP server.
home-can = What an assistant can do for you
home-reads = Look things up
home-writes = Make changes
home-asks = Needs approval
home-show-more = Show more
home-more = And { $count } more.
home-no-tools = Your role has no tools in this workspace.
home-cannot = What it may not do
home-limit-role = Do more than your own role allows.
home-limit-read-only = Change anything, if you choose “Read only” when you connect it.
home-limit-writes = Create, change or delete anything.
home-limit-approval = Take an action that needs approval before a person has seen and allowed it.
home-limit-redacted = Read the sensitive fields that { $product } withholds.
home-limit-unseen = Act unseen: everything it does is listed under Activity.

## Guides. A line guide-ID-STEP takes the place of connect-STEP in one guide, and may name { $assistant } and { $name }.

connect-title = Connect { $assistant }
connect-no-oauth = Here, assistants connect with a personal token, and { $assistant } may not take one.
connect-token = Create a personal token. It comes with the settings to paste into { $assistant }.
connect-restart = Restart { $assistant }, so that it reads the new settings.
connect-unreachable = { $assistant } connects from the internet, so it cannot reach this address. Ask your administrator for a public one, or choose an assistant that runs on this computer.
connect-choose-title = Choose your assistant
connect-choose-again = Choose another
connect-copy-title = Copy the address
connect-install = Or add it to { $assistant } in one click
connect-configure-title = Set up { $assistant }
connect-configure = In { $assistant }, add the address as a connector or MCP server.
connect-allow-title = Connect
connect-connect = Ask { $assistant } to connect.
connect-allow = When { $product } opens in your browser, check what is asked for and choose Allow.
connect-confirm-title = Confirm
connect-waiting = Waiting for { $assistant } to connect…
connect-check = Check now
connect-arrived = { $assistant } is connected.
connect-try = Paste this into a new chat to try it.
connect-prompt = What can you do for me in { $product }? Show me by looking something up, and change nothing.
connect-next = Done, next step
connect-is-done = (done)
guide-claude-configure = In Claude, open Customize → Connectors, choose + and then Add custom connector, and paste the address. On a Team or Enterprise plan, an owner must add it first.
guide-claude-connect = Choose Connect beside the new connector.
guide-claude-desktop-configure = In the app, open Customize → Connectors, choose + and then Add custom connector, and paste the address. It will also work in Claude on the web.
guide-claude-desktop-connect = Choose Connect beside the new connector.
guide-claude-code-configure = Run this in a terminal.
guide-claude-code-connect = In Claude Code, type /mcp, select { $name } and choose Authenticate.
guide-chatgpt-configure = In ChatGPT on the web, turn on Settings → Security and login → Developer mode. Then open Plugins, choose +, and paste the address. At work, an admin may have to allow this first.
guide-chatgpt-connect = Choose OAuth as the authentication, and create it.
guide-codex-configure = Run this in a terminal.
guide-codex-connect = If no browser opens, run “codex mcp login { $name }”.
guide-cursor-configure = If you did not use the button, add this to the file ~/.cursor/mcp.json.
guide-cursor-connect = In Cursor’s settings, find { $name } among the MCP servers and connect it.
guide-vs-code-configure = If you did not use the button, add this to the file .vscode/mcp.json in your project.
guide-vs-code-connect = Run “MCP: List Servers” from the Command Palette, and start { $name }.

## Personal tokens

tokens-title = Personal tokens
tokens-lead = For scripts, and for assistants that cannot sign in through a browser. Whoever has a token can act as you.
tokens-none = You have no tokens.
tokens-unnamed = Unnamed token
tokens-expired = Expired
tokens-revoke = Revoke
tokens-new = New token
tokens-name = Name
tokens-name-example = Work laptop
tokens-create = Create token
token-title = Your new token
token-once = Copy it now: it will not be shown again. Keep it as you would a password, and out of shared files.
token-itself = Token
token-address = Address
token-done = I have copied it

## Activity

activity-title = Your recent activity
activity-lead = What assistants and tokens have done in your name, newest first.
activity-none = Nothing yet.
activity-older = Older
outcome-ok = Done
outcome-error = Failed
outcome-denied = Refused
outcome-invalid = Not understood
outcome-cancelled = Cancelled
outcome-unknown = Outcome unknown
outcome-held = Asked for approval
activity-see-approval = See the approval
activity-rate-limited = Rate limit reached

## Approvals

approvals-lead = Some actions run only after a person has allowed them. These are from the last day.
approvals-script-lead = A script has stopped to ask about these actions. Decide each, and then tell the assistant to continue.
approvals-none = Nothing is waiting for you.
approval-title = Allow this action?
approval-about = What this tool does
approval-no-arguments = It is sent with no further details.
approval-tool = Tool
approval-client = Asked by
approval-caller = In the name of
approval-decided-by = Decided by
approval-all = All approvals
approval-pending = Waiting
approval-pending-lead = Nothing has been done yet. If you allow it, it can run once, exactly as shown here.
approval-allowed = Allowed
approval-allowed-lead = Go back to the assistant and tell it to continue.
approval-denied = Denied
approval-denied-lead = The action will not run. You can close this page.
approval-used = Allowed and used
approval-used-lead = The assistant has used this approval. Doing the same again needs a new one.
approval-expired = Expired
approval-expired-lead = The action did not run. If you still want it, ask the assistant to try again.
approvals-count = waiting
approvals-waiting = Waiting for you
approvals-others = Others
approvals-cut = Open it to see the rest.
approvals-select-all = Select all
approvals-allow-chosen = Allow selected
approvals-deny-chosen = Deny selected
approvals-none-chosen = Nothing was selected, so nothing was decided.
approvals-some-too-late = Not decided, because they had already run, expired or been denied: { $name }. Any others are decided.
done-allowed-several = Calls allowed: { $name }. The assistants can now continue.
done-denied-several = Calls denied: { $name }.
approval-too-late = Your decision came too late to change this. It is in the audit log.
approval-withdraw = Withdraw the approval
approval-second-person = Waiting for someone else
approval-second-person-lead = Nothing has been done yet. You cannot decide your own call: send this page’s address to someone who approves calls in this workspace.
approval-ended = How it ended: { $outcome }.
approval-not-ended = The call was sent, and how it ended is not known yet.
problem-no-approval-title = This approval is not here
problem-no-approval = It is old, or it is for someone else. Check that you are signed in with the account that the assistant uses.

## Times

time-never = never
time-now = just now
time-minutes-ago = { $count } min ago
time-hours-ago = { $count } h ago
time-days-ago = { $count } days ago
time-in-minutes = in { $count } min
time-in-hours = in { $count } h
time-in-days = in { $count } days

## Problems

problem-signed-out-title = You are signed out
problem-signed-out = Sign in again to continue.
problem-stale-form-title = This page has expired
problem-stale-form = Nothing was changed. Check that cookies are allowed, and try again.
problem-wrong-password-title = That did not work
problem-wrong-password = The email or password is not right.
problem-too-many-attempts-title = Too many attempts
problem-too-many-attempts = Wait 15 minutes, use a browser in which you have signed in before, or ask your administrator for a link to reset your password.
problem-too-many-attempts-here-title = Too many attempts
problem-too-many-attempts-here = Wait 15 minutes, or ask your administrator for a link to reset your password.
problem-wrong-current-password-title = Your password was not changed
problem-wrong-current-password = The current password is not right.
problem-via-token-title = This account cannot do that
problem-via-token = It was invited through the admin API, so it cannot decide approvals or give anyone a password. Ask an operator for a password reset link, which lifts that.
problem-form-already-sent-title = This form was already sent
problem-form-already-sent = Nothing was done a second time. A token, secret or link is shown only once: if you did not copy it, make a new one and remove the old.
problem-form-already-sent-retry = Continue
problem-signed-out-retry = Sign in
problem-wrong-method-title = This address cannot be opened that way
problem-wrong-method = Nothing was changed. Start again from one of the pages.
problem-bad-address-title = This address could not be read
problem-bad-address = Part of it is missing or damaged. If it was sent to you, copy all of it and try again.
problem-unfit-password-title = Choose another password
problem-unfit-password = A password is one line of 8 to 1,024 characters.
problem-dead-link-title = This link no longer works
problem-dead-link = It has expired or has been used. Ask your administrator for a new one.
problem-stale-sign-in-title = This sign-in has expired
problem-stale-sign-in = Go back to where you started, and try again in this browser.
problem-provider-declined-title = You were not signed in
problem-provider-declined = Signing in was cancelled or refused. Go back to where you started to try again.
problem-provider-failed-title = Signing in is not working
problem-provider-failed = The service that signs you in gave no usable answer. If this goes on, tell your administrator.
problem-not-admitted-title = This account has no access
problem-not-admitted = You may not use { $product } with this account. Ask your administrator for access.
refused-account = You signed in as { $email }.
refused-not-allowed = This account is not from an organization or a group that may use { $product }. If it is the right one, ask your administrator for access.
refused-claim-missing = The sign-in provider did not confirm this account's email or groups. If it is the right one, tell your administrator.
refused-disabled = This account has been disabled. Your administrator can enable it again.
refused-back = Back to signing in
problem-no-workspace-title = You need a workspace
problem-no-workspace = You are not in a workspace that can be used here. Ask your administrator to add you to one.
problem-unknown-client-title = This app is not known here
problem-unknown-client = Remove { $product } from the app that sent you here, and add it again.
problem-file-gone-title = This file is not available
problem-file-gone = Its link has expired, or is for someone else. Ask your assistant to fetch the file again.
problem-unknown-redirect-title = This request is not safe
problem-unknown-redirect = The app wants to send you to an address that it has not registered, so nothing was shared with it.
problem-client-unreachable-title = This app could not be checked
problem-client-unreachable = { $product } could not reach the app’s website to learn who it is, so nothing was shared. If this goes on, tell your administrator: the server may have no internet access.
problem-unfit-request-title = This request cannot be used
problem-unfit-request = Nothing was shared with the app. Its makers will want to know this:
problem-bad-form-title = That could not be read
problem-bad-form = Go back, reload the page, and try again.
problem-forbidden-title = You may not do that
problem-forbidden = Ask your administrator for access.
problem-not-found-title = There is no such page
problem-not-found = Check the address.
problem-unavailable-title = Something went wrong here
problem-unavailable = { $product } cannot answer right now. Try again in a moment.

## Your account

nav-account = Account
account-title = Your account
account-change-password = Change password
account-current-password = Current password
account-password-effect = Your other browsers will be signed out. Assistants and tokens keep working.
account-no-password = You sign in through another service, so change your password there.
account-sessions = Where you are signed in
account-browser-on = { $browser } on { $system }
account-unknown-browser = A browser
account-this-browser = This browser
account-end-session = End session
account-end-sessions = End all other sessions
account-app-sessions = These sessions end when you sign out of the app that signed you in.

## What a form did. Each may name { $name }.

done-disconnect = { $name } is disconnected.
done-revoke = The token “{ $name }” is revoked.
done-unlink = Your { $name } account is removed.
done-already = { $name }: this has already ended, so nothing was changed.
done-password = Your password is changed, and your other browsers are signed out.
done-session = { $name } is signed out.
done-sessions = Your other browsers are signed out.

## Why a call was refused or failed, and the way out

reason-unknown-tool = There is no such tool for this account.
reason-role = This tool needs the role { $role }.
reason-endpoint = This tool is not offered at the address that was used.
reason-caller-rule = A rule keeps this account from using this tool.
reason-rule = A rule does not allow this call.
reason-read-only = The token or connection is read only.
reason-scope = The token or connection was not given “{ $scopes }”.
reason-fact = The tool needs a detail that this account lacks: { $fact }.
reason-not-read-only = A change was asked for where only reading is allowed.
reason-arguments = The details that were sent were not understood.
reason-budget = The allowance for these calls is used up.
reason-awaits-review = This tool is new or has changed, and has not been reviewed yet.
reason-rate-limited = Too many requests in a short time. Refused in this minute: { $count }.
reason-approval-pending = It was held for a person’s approval.
reason-approval-denied = A person denied this call.
reason-approval-unavailable = It needs approval, and nobody could be asked.
reason-unlinked = The service needs an account that is not linked.
reason-credential = { $product } could not get a credential for the service.
reason-result-gone = The stored result has expired.
reason-store = { $product } could not reach its own storage.
reason-busy = Too many calls were under way.
reason-unreachable = The service could not be reached.
reason-tls = No secure connection could be made to the service.
reason-timeout = The service did not answer in time.
reason-broken = The connection to the service broke.
reason-too-large = The service’s answer was too large.
reason-unreadable = The service’s answer could not be read, or could not be shown safely.
reason-api-unauthorized = The service did not accept the credential ({ $status }).
reason-api-forbidden = The service does not allow this ({ $status }).
reason-api-not-found = The service did not find what was asked for ({ $status }).
reason-api-busy = The service is getting too many requests ({ $status }).
reason-api-refused = The service turned the request down ({ $status }).
reason-api-failed = The service had an error of its own ({ $status }).
reason-tool-error = The tool reported an error.
reason-script-error = The script ended with an error.
reason-script-limit = The script passed one of its limits.
reason-script-crashed = The script could not be run to its end.
reason-script-gone = The script can no longer be resumed.
reason-revoked = Access was taken away while the script ran.
reason-cancelled = The assistant stopped waiting.
advice-refresh = Have your assistant reload its tools, or ask your administrator for access.
advice-ask = If you need it, ask your administrator.
advice-rule = Change what you ask for, or ask your administrator about the rule.
advice-reconnect = Connect again or make a new token, and allow it more.
advice-correct = Ask your assistant to check the details and try again.
advice-later = Try again later.
advice-approve = Once it is allowed, ask your assistant to continue.
advice-denied = If that was a mistake, ask again when the denial has expired.
advice-tell = Try again later, and tell your administrator if it goes on.
advice-link = Link your account if the service needs one, or else tell your administrator.
advice-repeat = Ask your assistant to fetch it again.
advice-narrow = Ask for less at a time.
advice-check = The change may have been made, so check before you repeat it.
