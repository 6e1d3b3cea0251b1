//! Calls operations by id, the way the OpenAPI document describes them, and holds every reply to it.

use axum::Router;
use axum::body::{Body, to_bytes};
use axum::http::{Request, StatusCode};
use serde_json::{Value, json};
use tower::ServiceExt;

use crate::identity::Issuer;

pub struct Api {
    pub issuer: Issuer,
    router: Router,
    document: Value,
}

impl Api {
    pub fn new() -> Self {
        Self::with(None)
    }

    pub fn with(embeddings: Option<doorward_notes::Embeddings>) -> Self {
        let document = serde_saphyr::from_str(doorward_notes::OPENAPI).expect("the document is YAML");
        let issuer = Issuer::new();
        Self { router: doorward_notes::router(issuer.verifier(), embeddings), issuer, document }
    }

    pub async fn send(&self, request: Request<Body>) -> (StatusCode, String) {
        let Ok(response) = self.router.clone().oneshot(request).await;
        let status = response.status();
        let body = to_bytes(response.into_body(), usize::MAX).await.expect("a whole body");
        (status, String::from_utf8(body.into()).expect("UTF-8"))
    }

    pub async fn ok(&self, operation: &str, arguments: Value) -> Value {
        let (status, reply) = self.call(operation, arguments).await;
        assert!(status.is_success(), "{operation}: {status} {reply}");
        reply
    }

    pub async fn refuses(&self, operation: &str, arguments: Value, expected: u16, message: &str) {
        let (status, reply) = self.call(operation, arguments).await;
        assert_eq!(status, expected, "{operation}: {reply}");
        assert!(reply["error"].as_str().is_some_and(|error| error.contains(message)), "{operation}: {reply}");
    }

    async fn call(&self, operation_id: &str, mut arguments: Value) -> (StatusCode, Value) {
        let (path, method, operation) = self.find(operation_id).expect("a documented operation");
        let fields = arguments.as_object_mut().expect("an object of arguments");
        let text = |value: &Value| value.as_str().map_or(value.to_string(), |text| text.replace(' ', "+"));
        let mut uri = path.to_owned();
        for name in ["document_id", "folder_id"] {
            if let Some(id) = fields.remove(name) {
                uri = uri.replace(&format!("{{{name}}}"), &text(&id));
            }
        }
        if method == "get" {
            let pairs: Vec<_> =
                fields.iter().map(|(name, value)| format!("{name}={}", text(value))).collect();
            uri = format!("{uri}?{}", pairs.join("&"));
        }
        let request = Request::builder()
            .method(method.to_uppercase().as_str())
            .uri(uri)
            .header("authorization", self.issuer.header(json!({})))
            .header("content-type", "application/json")
            .body(Body::from(arguments.to_string()));
        let (status, body) = self.send(request.expect("a valid request")).await;
        let reply = serde_json::from_str(&body).expect("a JSON reply");
        let class = if status.is_client_error() { "4XX" } else { status.as_str() };
        self.assert_described(&operation["responses"][class], &reply);
        (status, reply)
    }

    fn find(&self, operation_id: &str) -> Option<(&str, &str, &Value)> {
        self.document["paths"].as_object()?.iter().find_map(|(path, item)| {
            let mut operations = item.as_object()?.iter();
            let (method, operation) = operations.find(|(_, value)| value["operationId"] == operation_id)?;
            Some((path.as_str(), method.as_str(), operation))
        })
    }

    fn assert_described(&self, response: &Value, reply: &Value) {
        let shared = response["$ref"].as_str().and_then(|target| self.document.pointer(&target[1..]));
        let schema = &shared.unwrap_or(response)["content"]["application/json"]["schema"];
        let schema = json!({ "allOf": [schema], "components": self.document["components"] });
        if let Err(error) = jsonschema::validate(&schema, reply) {
            panic!("{reply} does not match the document: {error}");
        }
    }
}
