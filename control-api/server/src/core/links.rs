//! Which hosts can be linked. Each measures its link to another of them, once for each connection.

use rove_protocol::link::{Hello, LINK_VERSION, Listener, ToAgent};
use rove_protocol::rest::Link;

use super::{Core, LinkId};

/// The site, as the planner sees it and names it in its reasons. During an upgrade, agents of two
/// releases would refuse each other's links, so they count as two sites.
pub(super) fn site_key(hello: &Hello) -> String {
    match hello.link_version {
        LINK_VERSION => hello.site.clone(),
        other => format!(
            "{} (another release, with link version {other})",
            hello.site
        ),
    }
}

impl Core {
    /// The host's agent answers probes at `listener`.
    pub fn answering(&mut self, name: &str, link: LinkId, listener: Listener) {
        let Some(host) = self.linked(name, link) else {
            return;
        };
        host.listener = Some(listener);
        let site = host.site_key.clone();
        let peer = self.hosts.iter().find_map(|(other, host)| {
            let is_near = other != name && host.site_key == site && host.link.is_some();
            Some((other.clone(), host.listener.filter(|_| is_near)?))
        });
        if let Some((peer, peer_listener)) = peer {
            self.ask_to_measure(name, peer_listener);
            self.ask_to_measure(&peer, listener);
        }
    }

    fn ask_to_measure(&mut self, name: &str, listener: Listener) {
        if let Some(host) = self.hosts.get_mut(name)
            && let Some(link) = host.link
            && !std::mem::replace(&mut host.was_asked_to_measure, true)
        {
            self.effects
                .messages
                .push((link, ToAgent::Measure(listener)));
        }
    }

    pub fn measured(&mut self, name: &str, link: LinkId, measured: Link) {
        let figures = [measured.latency_seconds, measured.bytes_per_second];
        let is_sound = figures.iter().all(|it| it.is_finite() && *it > 0.0);
        if let Some(host) = self.linked(name, link).filter(|_| is_sound) {
            host.measured = Some(measured);
        }
    }
}
