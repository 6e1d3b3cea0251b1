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
try-again = Try again
sign-out = Sign out
nav-admin = Administration
nav-skip = Skip to content
nav-label = Main
nav-home = Home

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
linked-none = There are none. If a tool needs an account, your assistant will give you a link.
linked-service = Service
linked-state = Status
linked-yes = Linked
linked-no = Not linked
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
consent-read-only = Read only
consent-everything = Everything it asks for
consent-other-scope = Use the tools that need “{ $scope }”.
consent-switch = Use another account

## Scopes. The id is scope- and the scope's name, with - for anything but letters and digits.

scope-mcp-read = Look up and read your data.
scope-mcp-write = Create, change and delete your data.

## Home

home-title = You are signed in
home-lead = Connect an assistant, and it can work in { $product } for you.
home-connect = Connect an assistant
home-step-copy = Copy this address.
home-step-add = In your assistant, add it as a connector or MCP server.
home-step-allow = When your browser opens, check what the assistant asks for, and allow it.
home-workspaces = Your access

## Problems

problem-signed-out-title = You are signed out
problem-signed-out = Sign in again to continue.
problem-stale-form-title = This page has expired
problem-stale-form = Nothing was changed. Check that cookies are allowed, and try again.
problem-wrong-password-title = That did not work
problem-wrong-password = The email or password is not right.
problem-too-many-attempts-title = Too many attempts
problem-too-many-attempts = Wait 15 minutes, or use a browser in which you have signed in before.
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
problem-no-workspace-title = You need a workspace
problem-no-workspace = You are not in a workspace that can be used here. Ask your administrator to add you to one.
problem-unknown-client-title = This app is not known here
problem-unknown-client = Remove { $product } from the app that sent you here, and add it again.
problem-unknown-redirect-title = This request is not safe
problem-unknown-redirect = The app wants to send you to an address that it has not registered, so nothing was shared with it.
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
