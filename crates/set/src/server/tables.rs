//! The tables of one hosted set, kept in memory in step with its manifest.
//!
//! A new table is loaded in the background, while the old ones go on answering.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use ovuf::set::Contents;
use tokio::sync::{Semaphore, watch};

use super::rows::Retrieval;
use super::watched::RETRY;
use crate::directory::Directory;
use crate::error::{ErrorKind, Result};
use crate::event::{Content, Event, Observer};
use crate::refusal::Refusal;
use crate::share::Share;
use crate::system::{self, lock, offload};
use crate::tables::{Offer, Responder};

/// For so long a table outlives its version, since clients and caches still have the old manifest.
const GRACE: Duration = Duration::from_mins(10);
/// For so long a request waits for a table that is being loaded.
const MAX_WAIT: Duration = Duration::from_secs(10);

pub(super) struct Tables {
    directory: PathBuf,
    slots: Mutex<Slots>,
    /// One table is loaded at a time.
    loader: Arc<Semaphore>,
}

#[derive(Default)]
struct Slots {
    current: Vec<Arc<Slot>>,
    /// Those that the last change dropped, and when.
    retired: Option<(Instant, Vec<Arc<Slot>>)>,
}

pub(super) struct Slot {
    pub(super) offer: Offer,
    state: watch::Sender<State>,
}

#[derive(Clone)]
enum State {
    /// With whether an earlier try has failed.
    Loading(bool),
    Ready(Arc<Responder>),
    /// Until when it is left alone.
    Failed(Instant),
}

impl Tables {
    pub(super) fn new(directory: &Path) -> Self {
        Self {
            directory: directory.into(),
            slots: Mutex::default(),
            loader: Semaphore::new(1).into(),
        }
    }

    /// Loads all of them on this thread, as a server starts.
    pub(super) fn load(&self, set: &Contents, retrieval: &Retrieval) -> Result<()> {
        for offer in offers(set, retrieval) {
            let state = State::Ready(load(&self.directory, &offer, retrieval.blocks())?);
            lock(&self.slots).current.push(Slot { offer, state: watch::Sender::new(state) }.into());
        }
        Ok(())
    }

    /// Starts to load those that are new or have failed, and lets go of old ones.
    pub(super) fn follow(&self, set: &Contents, retrieval: &Retrieval, observer: &Observer) {
        let Slots { current, retired } = &mut *lock(&self.slots);
        let offers = offers(set, retrieval);
        retired.take_if(|(since, _)| since.elapsed() >= GRACE);
        let dropped: Vec<_> =
            current.extract_if(.., |slot| !offers.contains(&slot.offer)).collect();
        for offer in offers {
            // A request that read the last manifest may come after one that read the next.
            let old = retired
                .as_mut()
                .and_then(|(_, slots)| slots.extract_if(.., |slot| slot.offer == offer).next());
            current.extend(old);
            if !current.iter().any(|slot| slot.offer == offer) {
                let slot =
                    Arc::new(Slot { offer, state: watch::Sender::new(State::Loading(false)) });
                self.start(&slot, retrieval.blocks(), observer);
                current.push(slot);
            }
        }
        if !dropped.is_empty() {
            *retired = Some((Instant::now(), dropped));
        }
        for slot in current {
            if matches!(*slot.state.borrow(), State::Failed(until) if until <= Instant::now()) {
                slot.state.send_replace(State::Loading(true));
                self.start(slot, retrieval.blocks(), observer);
            }
        }
    }

    /// One that has failed to load is not offered.
    pub(super) fn find(&self, id: &[u8; 32]) -> Option<Arc<Slot>> {
        let Slots { current, retired } = &*lock(&self.slots);
        let mut slots = current.iter().chain(retired.iter().flat_map(|(_, slots)| slots));
        slots.find(|slot| slot.offer.id() == id && !slot.has_failed()).cloned()
    }

    pub(super) fn failures(&self) -> usize {
        lock(&self.slots).current.iter().filter(|slot| slot.has_failed()).count()
    }

    fn start(&self, slot: &Arc<Slot>, share: Option<Share>, observer: &Observer) {
        let (slot, loader) = (Arc::downgrade(slot), Arc::clone(&self.loader));
        let (directory, observer) = (self.directory.clone(), observer.clone());
        tokio::spawn(async move {
            let _turn = loader.acquire().await;
            let Some(slot) = slot.upgrade() else { return };
            let (path, offer, began) =
                (directory.join(slot.offer.file().0), slot.offer.clone(), Instant::now());
            let state = match offload(move || load(&directory, &offer, share)).await {
                Ok(responder) => {
                    let memory = responder.blocks.len() * slot.offer.shape.block_memory();
                    observer.tell(Event::Read(&path, Content::Table(memory)));
                    State::Ready(responder)
                }
                Err(error) => {
                    if !slot.has_failed() {
                        observer.tell(Event::Kept(&error));
                    }
                    State::Failed(Instant::now() + RETRY.max(began.elapsed() * 20))
                }
            };
            slot.state.send_replace(state);
        });
    }
}

impl Slot {
    pub(super) async fn responder(&self) -> Result<Arc<Responder>> {
        let mut state = self.state.subscribe();
        let loaded = state.wait_for(|state| !matches!(state, State::Loading(_)));
        let refusal =
            match tokio::time::timeout(MAX_WAIT, loaded).await.ok().and_then(Result::ok).as_deref()
            {
                Some(State::Ready(responder)) => return Ok(Arc::clone(responder)),
                Some(_) => Refusal::UnknownTable,
                None => Refusal::Overloaded,
            };
        Err(ErrorKind::TurnedAway(refusal).into())
    }

    fn has_failed(&self) -> bool {
        matches!(*self.state.borrow(), State::Failed(_) | State::Loading(true))
    }
}

impl Retrieval {
    /// Which of each table's blocks it keeps.
    fn blocks(&self) -> Option<Share> {
        if let Self::Own(share) = self { Some(*share) } else { None }
    }
}

fn offers(set: &Contents, retrieval: &Retrieval) -> Vec<Offer> {
    let mut offers = Vec::new();
    for offer in Offer::all(set).filter(|_| !matches!(retrieval, Retrieval::Off)) {
        if !offers.contains(&offer) {
            offers.push(offer);
        }
    }
    offers
}

fn load(directory: &Path, offer: &Offer, share: Option<Share>) -> Result<Arc<Responder>> {
    let Some(share) = share else {
        return Ok(Responder { offer: offer.clone(), blocks: Vec::new() }.into());
    };
    let files = Directory::new(directory);
    let responder = Responder::load_share(offer, share, &files.reader(), &mut system::rng()?);
    let path = directory.join(offer.file().0);
    Ok(responder.map_err(|error| error.at("cannot serve its rows").at(path.display()))?.into())
}
