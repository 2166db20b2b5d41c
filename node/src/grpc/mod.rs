//! The client port. Unary calls and sessions reach the same service, behind the same token check, and
//! so do the routes of `http`.

mod authentication;
mod calls;
pub mod codec;
mod connections;
mod session;
mod transit;

tonic::include_proto!("blackboard.v1");

use std::{sync::Arc, time::Duration};

use blackboard_proto::{SCHEMA, limits::MESSAGE_BYTES};
use tokio::net::TcpListener;
use tokio_util::sync::CancellationToken;
use tonic::{service::Routes, transport::Server};
use tonic_health::ServingStatus;

pub use self::{authentication::bearer_token, connections::accept};
use crate::{http, limits, service::Service, tls::Tls};

/// Health and reflection need no token, and so take only small messages.
const OPEN_MESSAGE_BYTES: usize = 4096;

/// Serves until `draining` fires and the calls under way have ended.
pub async fn serve(
    port: TcpListener,
    tls: Option<Arc<Tls>>,
    service: Arc<Service>,
    draining: CancellationToken,
) -> anyhow::Result<()> {
    let calls = blackboard_server::BlackboardServer::new(calls::Calls(service.clone()))
        .max_decoding_message_size(MESSAGE_BYTES);
    let guard = axum::middleware::from_fn_with_state(service.clone(), authentication::guard);
    let bound = axum::middleware::from_fn_with_state(service.transit.clone(), transit::bound);
    let guarded = Routes::new(calls).into_axum_router().route_layer(bound).route_layer(guard);

    let (reporter, health) = tonic_health::server::health_reporter();
    let reflection = || {
        tonic_reflection::server::Builder::configure()
            .register_encoded_file_descriptor_set(SCHEMA)
            .register_encoded_file_descriptor_set(tonic_health::pb::FILE_DESCRIPTOR_SET)
    };
    let routes = Routes::from(guarded.merge(http::routes(service.clone())))
        .add_service(health.max_decoding_message_size(OPEN_MESSAGE_BYTES))
        .add_service(reflection().build_v1()?.max_decoding_message_size(OPEN_MESSAGE_BYTES))
        .add_service(reflection().build_v1alpha()?.max_decoding_message_size(OPEN_MESSAGE_BYTES));

    let report_health = async {
        let mut standing = service.standing.subscribe();
        loop {
            let serving = standing.borrow_and_update().serving;
            let status = if serving { ServingStatus::Serving } else { ServingStatus::NotServing };
            for name in ["", blackboard_server::SERVICE_NAME] {
                reporter.set_service_status(name, status).await;
            }
            let _ = standing.changed().await;
        }
    };
    let router = server(limits::CLIENT_KEEPALIVE).accept_http1(true).add_routes(routes);
    let connections = accept(port, limits::CLIENT_CONNECTIONS, tls);
    tokio::select! {
        biased;
        () = report_health => Ok(()),
        served = router.serve_with_incoming_shutdown(connections, draining.cancelled()) => Ok(served?),
    }
}

/// The HTTP/2 settings of the client port and the peer port.
pub fn server(keepalive: Duration) -> Server {
    Server::builder()
        .max_concurrent_streams(limits::STREAMS_PER_CONNECTION)
        .initial_stream_window_size(limits::WINDOW_BYTES)
        .initial_connection_window_size(limits::WINDOW_BYTES)
        .max_frame_size(limits::FRAME_BYTES)
        .http2_keepalive_interval(Some(keepalive))
        .http2_keepalive_timeout(Some(keepalive))
}
