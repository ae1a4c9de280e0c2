//! A table whose entries keep their index.

use crate::saved;
use rove_saved::{Invalid, ensure};

pub struct Slab<T> {
    entries: Vec<Option<T>>,
    vacant: Vec<u32>,
}

impl<T> Default for Slab<T> {
    fn default() -> Self {
        Self {
            entries: Vec::new(),
            vacant: Vec::new(),
        }
    }
}

impl<T: Clone> Slab<T> {
    pub fn save(&self) -> saved::Slab<T> {
        let (entries, vacant) = (self.entries.clone(), self.vacant.clone());
        saved::Slab { entries, vacant }
    }

    pub fn restore(saved::Slab { entries, vacant }: saved::Slab<T>) -> Result<Self, Invalid> {
        let mut sorted = vacant.clone();
        sorted.sort_unstable();
        let empty = (0..).zip(&entries).filter(|(_, entry)| entry.is_none());
        let is_exact = empty.map(|(index, _)| index).eq(sorted);
        ensure(is_exact, "a table's list of free entries is wrong")?;
        Ok(Self { entries, vacant })
    }

    #[inline]
    pub fn len(&self) -> u32 {
        (self.entries.len() - self.vacant.len()) as u32
    }

    #[inline]
    pub fn insert(&mut self, value: T) -> u32 {
        if let Some(index) = self.vacant.pop() {
            self.entries[index as usize] = Some(value);
            return index;
        }
        self.entries.push(Some(value));
        self.entries.len() as u32 - 1
    }

    #[inline]
    pub fn remove(&mut self, index: u32) -> Option<T> {
        self.get(index)?;
        self.vacant.push(index);
        self.entries[index as usize].take()
    }

    #[inline]
    pub fn get(&self, index: u32) -> Option<&T> {
        self.entries.get(index as usize)?.as_ref()
    }

    #[inline]
    pub fn get_mut(&mut self, index: u32) -> Option<&mut T> {
        self.entries.get_mut(index as usize)?.as_mut()
    }

    pub fn iter(&self) -> impl Iterator<Item = (u32, &T)> {
        (0..)
            .zip(&self.entries)
            .filter_map(|(index, entry)| Some((index, entry.as_ref()?)))
    }
}
