//! What is in use. Whoever works on something holds its `Arc`, and clean-up leaves it alone.

use std::collections::HashMap;
use std::hash::Hash;
use std::sync::Arc;

use parking_lot::Mutex;

pub struct Registry<K, V>(Mutex<HashMap<K, Arc<V>>>);

impl<K, V> Default for Registry<K, V> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<K: Copy + Eq + Hash, V> Registry<K, V> {
    pub fn hold(&self, key: K, make: impl FnOnce() -> V) -> Arc<V> {
        let mut entries = self.0.lock();
        entries.entry(key).or_insert_with(|| make().into()).clone()
    }

    pub fn get(&self, key: K) -> Option<Arc<V>> {
        self.0.lock().get(&key).cloned()
    }

    pub fn all(&self) -> Vec<Arc<V>> {
        self.0.lock().values().cloned().collect()
    }

    pub fn unused(&self) -> Vec<K> {
        let entries = self.0.lock();
        let unused = entries.iter().filter(|(_, it)| Arc::strong_count(it) == 1);
        unused.map(|(key, _)| *key).collect()
    }

    /// False if it is in use.
    pub fn forget(&self, key: K) -> bool {
        self.forget_if(key, |_| true)
    }

    pub fn forget_if(&self, key: K, may_go: impl FnOnce(&V) -> bool) -> bool {
        let mut entries = self.0.lock();
        let stays = (entries.get(&key)).is_some_and(|it| Arc::strong_count(it) > 1 || !may_go(it));
        if !stays {
            entries.remove(&key);
        }
        !stays
    }
}
