//! The administrative services. No handler is reached without the [`Authority`] of whoever is acting.

use doorward_proto::tokens::v1::{
    apply_service_server::ApplyService, client_service_server::ClientService,
    connection_service_server::ConnectionService, directory_service_server::DirectoryService,
    key_service_server::KeyService, personal_token_service_server::PersonalTokenService,
    progress_service_server::ProgressService, *,
};
use tonic::{Request, Response, Status};

use crate::{
    Tokens, apply,
    authority::Authority,
    directory::{invitations, list, members, people, workspaces},
    oauth::{clients, connections, signing::rotation},
    personal, progress,
    sign_in::links,
};

macro_rules! serve {
    ($service:ident { $($method:ident($request:ty) -> $response:ty = $handler:path;)* }) => {
        #[tonic::async_trait]
        impl $service for Tokens {$(
            async fn $method(&self, request: Request<$request>) -> Result<Response<$response>, Status> {
                let authority = Authority::of(self, &request).await?;
                let outcome = $handler(self, &authority, request.into_inner()).await;
                outcome.map(Response::new).map_err(|error| authority.conceal(error.into()))
            }
        )*}
    };
}

serve!(DirectoryService {
    add_person(AddPersonRequest) -> AddPersonResponse = people::add;
    list_people(ListPeopleRequest) -> ListPeopleResponse = list::people;
    update_person(UpdatePersonRequest) -> UpdatePersonResponse = people::update;
    remove_person(RemovePersonRequest) -> RemovePersonResponse = people::remove;
    invite_person(InvitePersonRequest) -> InvitePersonResponse = invitations::invite;
    create_sign_in_link(CreateSignInLinkRequest) -> CreateSignInLinkResponse = links::create;
    find_caller(FindCallerRequest) -> FindCallerResponse = members::find_caller;
    add_workspace(AddWorkspaceRequest) -> AddWorkspaceResponse = workspaces::add;
    list_workspaces(ListWorkspacesRequest) -> ListWorkspacesResponse = workspaces::list;
    update_workspace(UpdateWorkspaceRequest) -> UpdateWorkspaceResponse = workspaces::update;
});

serve!(ApplyService {
    apply(ApplyRequest) -> ApplyResponse = apply::apply;
});

serve!(PersonalTokenService {
    create_personal_token(CreatePersonalTokenRequest) -> CreatePersonalTokenResponse = personal::create;
    list_personal_tokens(ListPersonalTokensRequest) -> ListPersonalTokensResponse = personal::list;
    revoke_personal_token(RevokePersonalTokenRequest) -> RevokePersonalTokenResponse = personal::revoke;
});

serve!(ProgressService {
    get_progress(GetProgressRequest) -> GetProgressResponse = progress::get;
    save_progress(SaveProgressRequest) -> SaveProgressResponse = progress::save;
});

serve!(ClientService {
    add_client(AddClientRequest) -> AddClientResponse = clients::administration::add;
    list_clients(ListClientsRequest) -> ListClientsResponse = clients::list::list;
    get_client_names(GetClientNamesRequest) -> GetClientNamesResponse = clients::list::names;
    list_client_users(ListClientUsersRequest) -> ListClientUsersResponse = clients::list::users;
    update_client(UpdateClientRequest) -> UpdateClientResponse = clients::administration::update;
    remove_client(RemoveClientRequest) -> RemoveClientResponse = clients::administration::remove;
});

serve!(ConnectionService {
    list_connections(ListConnectionsRequest) -> ListConnectionsResponse = connections::list;
    disconnect(DisconnectRequest) -> DisconnectResponse = connections::disconnect;
});

serve!(KeyService {
    rotate_key(RotateKeyRequest) -> RotateKeyResponse = rotation::rotate;
    list_keys(ListKeysRequest) -> ListKeysResponse = rotation::list;
});
